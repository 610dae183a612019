package backlog

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Ahead finds the change that follows a stage in its backlog, without waiting for that stage to
// be applied. The change counts only if that very stage moves the checkpoint, and nothing else does
// in between. So it skips no key, and its rows are read later than all that the backlog has applied.
//
// It returns no change where the next one takes more than the capture's next page. That is left to [Detect].
func Ahead(ctx context.Context, loaded *pipeline.Pipeline, stage int64) (Next, error) {
	q := sqlc.New(loaded.DB)
	after, err := q.CheckpointAfter(ctx, stage, loaded.State.ID)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && after.Backlog.Generation != loaded.State.Generation {
		return Next{}, nil
	} else if err != nil {
		return Next{}, err
	}
	p := new(*loaded)
	p.State.Checkpoint = after.Checkpoint
	if plain, err := goesOnPlainly(ctx, p); err != nil || !plain {
		return Next{}, err
	}
	if err := heedAge(ctx, p, after.Backlog); err != nil {
		return Next{}, err
	}
	page, err := p.Capture.Detect(ctx, after.Checkpoint, p.Config.Batch)
	if err != nil || len(page.Keys) == 0 {
		return Next{}, err
	}
	if growth, err := p.Growth(ctx); err != nil || growth.Drift != nil || growth.Reason() != "" {
		return Next{}, err
	}

	// Apply has the pipeline's lock, and this needs none.
	change, err := q.AddChangeAfter(ctx, sqlc.AddChangeAfterParams{
		BacklogID: after.Backlog.ID, Stage: stage, Keys: page.Keys, Checkpoint: page.Next, More: page.More,
	})
	if errors.Is(err, pgx.ErrNoRows) { // the backlog is gone
		return Next{}, nil
	}
	return Next{Change: change, Keys: len(page.Keys), More: page.More}, err
}

// goesOnPlainly reports whether no keys come before the capture's, and no hold must judge the backlog afresh.
func goesOnPlainly(ctx context.Context, p *pipeline.Pipeline) (bool, error) {
	q := sqlc.New(p.DB)
	if revisits, err := q.HasRevisits(ctx, p.State.ID); err != nil || revisits {
		return false, err
	}
	if hold, err := refreshHold(ctx, p); err != nil || hold != nil && hold.Decision == nil {
		return false, err
	}
	holds, err := q.GateHolds(ctx, p.State.ID)
	return len(holds) == 0, err
}
