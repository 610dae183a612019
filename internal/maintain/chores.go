package maintain

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/georefresh/georefresh/internal/reindex"
	"github.com/georefresh/georefresh/internal/rewrite"
	"github.com/georefresh/georefresh/sqlc"
)

// patience bounds each wait of a reindex for an older transaction.
const patience = 10 * time.Second

// do does a chore within the time that remains. Its object's name comes from the catalog, quoted.
func (r Run) do(ctx context.Context, c sqlc.ChoresRow, remaining time.Duration) (*rewrite.Viewport, error) {
	var relation *uint32
	if err := r.DB.QueryRow(ctx, "SELECT to_regclass($1)::oid", c.Object).Scan(&relation); err != nil {
		return nil, err
	} else if relation == nil {
		return nil, errNeedless
	}
	switch c.Kind {
	case Analyze, Vacuum:
		return nil, r.vacuum(ctx, *relation, c.Kind == Analyze)
	case Rewrite:
		return r.rewrite(ctx, *relation)
	case Reindex:
		return nil, r.reindex(ctx, c.Object, max(min(patience, remaining/4), time.Millisecond))
	}
	return nil, errNeedless // a later release has planned it, and will again
}

func (r Run) rewrite(ctx context.Context, partition uint32) (*rewrite.Viewport, error) {
	if sorted, err := sqlc.New(r.DB).SortedPartitions(ctx, r.State.ID); err != nil {
		return nil, err
	} else if slices.Contains(sorted, partition) {
		return nil, errNeedless
	}
	viewport, err := rewrite.Job{DB: r.DB, Pipeline: r.State.ID, Layout: r.Layout, Partition: partition}.Advance(ctx)
	if wait, is := errors.AsType[*rewrite.WaitError](err); is {
		return nil, &setbackError{sqlc.ChoreWaiting, wait.Reason}
	} else if obstacle, is := errors.AsType[*rewrite.ObstacleError](err); is {
		return nil, &setbackError{sqlc.ChoreRefused, obstacle.Reason}
	}
	switch {
	case errors.Is(err, rewrite.ErrGone):
		return nil, errNeedless
	case errors.Is(err, rewrite.ErrRestless), errors.Is(err, rewrite.ErrUnwatched):
		return nil, &setbackError{sqlc.ChoreBlocked, err.Error()}
	case err != nil || viewport.Rows == 0:
		return nil, err
	}
	return &viewport, nil
}

func (r Run) reindex(ctx context.Context, name string, patience time.Duration) error {
	result, err := reindex.One(ctx, r.Pipeline, name, reindex.Limits{Patience: patience})
	switch {
	case err != nil:
		return err
	case result.Unfinished:
		return &setbackError{sqlc.ChoreBlocked, "an old transaction or another reindex is in its way"}
	case len(result.Rebuilt) == 0:
		return errNeedless
	}
	return nil
}
