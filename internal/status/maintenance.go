package status

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

// Maintenance is how the latest Maintain has left things.
type Maintenance struct {
	// At is nil until a run has come to its end.
	At      *time.Time `json:"at"`
	Running bool       `json:"running"`
	// Left counts the chores that are not done. Stuck counts those of them that take more rights or budget, or another change.
	Left  int `json:"left"`
	Stuck int `json:"stuck"`
}

func lastMaintenance(ctx context.Context, q *sqlc.Queries, pipeline int32) (*Maintenance, error) {
	last, err := q.LastMaintenance(ctx, pipeline)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	chores, err := q.Chores(ctx, pipeline)
	m := &Maintenance{At: utc(last.EndedAt), Running: last.Running, Left: len(chores)}
	for _, c := range chores {
		if c.Stuck() {
			m.Stuck++
		}
	}
	return m, err
}
