package backlog

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Change is a stored change, ready to be read from the source.
type Change struct {
	Backlog  int64
	Selected source.Selection
	Slow     bool
}

// LoadChange returns nil if the change has been applied, or is out of date.
func LoadChange(ctx context.Context, p *pipeline.Pipeline, id int64) (*Change, error) {
	row, err := sqlc.New(p.DB).ChangeByID(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && row.Backlog.Generation != p.State.Generation {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c := &Change{
		Backlog: row.Backlog.ID, Slow: row.Change.Slow,
		Selected: source.Selection{Keys: row.Change.Keys, After: row.Change.AfterKey, Last: row.Change.LastKey},
	}
	err = json.Unmarshal(row.Backlog.Filter, &c.Selected.Filter)
	return c, err
}
