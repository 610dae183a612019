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
	// Queued is set for keys that were put off. One that has lost its row since is
	// left to the capture, so that its delete comes before the hold with all the others.
	Queued   bool
	captured bool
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
		Queued: row.Backlog.Kind == sqlc.KindQueue, captured: row.Backlog.Kind == sqlc.KindRefresh,
		Selected: source.Selection{Keys: row.Change.Keys, After: row.Change.AfterKey, Last: row.Change.LastKey},
	}
	err = json.Unmarshal(row.Backlog.Filter, &c.Selected.Filter)
	return c, err
}

// Stands reports whether a change still holds, now that its rows have been read.
// If the source was truncated since Detect, all its keys look deleted, and no
// hold would know how many more there are. The next Detect deals with that.
func (c *Change) Stands(ctx context.Context, p *pipeline.Pipeline) (bool, error) {
	if !c.captured {
		return true, nil
	}
	err := p.Capture.Verify(ctx, p.State.Checkpoint)
	if _, gap := errors.AsType[*source.GapError](err); gap {
		return false, nil
	}
	return err == nil, err
}

// Abandon drops a change that has failed for good. The next run detects
// its own, so a pipeline that keeps failing would otherwise pile them up.
func Abandon(ctx context.Context, p *pipeline.Pipeline, id int64) error {
	return p.Locked(ctx, func(tx pgx.Tx, _ sqlc.Pipeline) error {
		q := sqlc.New(tx)
		row, err := q.ChangeByID(ctx, id)
		if errors.Is(err, pgx.ErrNoRows) || err == nil && row.Backlog.Kind == sqlc.KindBaseline { // that is resumed
			return nil
		} else if err != nil {
			return err
		}
		// One that was read ahead must not take with it the change before, which may be yet to commit.
		if _, err := q.TakeChange(ctx, id); err != nil || row.Change.AfterStage != nil {
			return err
		}
		return q.DropBacklog(ctx, row.Backlog.ID)
	})
}
