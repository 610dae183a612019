package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// removalWait bounds the wait for whoever has the pipeline's lock, since that is seldom a removal.
const removalWait = 3 * time.Second

// RemovedOr returns the error of a removed pipeline if the one with that UID is, and otherwise the failure.
// A step that a removal overtakes trips over whatever goes first, such as a trigger or a row of the state.
func (r *Runtime) RemovedOr(ctx context.Context, name, uid string, failure error) error {
	if uid == "" || !fault.IsPermanent(failure) || errors.Is(failure, ErrNoState) {
		return failure
	}
	wait, cancel := context.WithTimeout(ctx, removalWait)
	defer cancel()
	var state sqlc.Pipeline
	err := pg.Write(wait, r.DB, func(tx pgx.Tx) (err error) {
		q := sqlc.New(tx)
		if state, err = q.PipelineByName(wait, name); err != nil {
			return err
		}
		if err := q.SharePipeline(wait, state.ID); err != nil {
			return err
		}
		state, err = q.PipelineByName(wait, name)
		return err
	})
	if errors.Is(err, pgx.ErrNoRows) || err == nil && state.UID != uid {
		return removed(name)
	}
	return failure
}

func removed(name string) error {
	return fault.Permanentf("start a new run to set it up again", "the pipeline %s: %w", name, ErrNoState)
}
