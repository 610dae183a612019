package backlog

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Keys to revisit are those that a rollback has undone, or whose dead letters are
// retried. They are the first pages of a refresh's backlog, so they may be deletes,
// and the hold and the gates judge them together with the capture's own.

// revisitsAfter returns up to a batch of them.
func revisitsAfter(ctx context.Context, p *pipeline.Pipeline, after string) (keys []string, err error) {
	if some, err := sqlc.New(p.DB).HasRevisits(ctx, p.State.ID); err != nil || !some {
		return nil, err
	}
	err = pg.Read(ctx, p.DB, func(tx pgx.Tx) (err error) {
		// The statistics are of a queue that was empty, so the planner would sort all of it for each page.
		if err := pg.ExecAll(ctx, tx, "SET LOCAL enable_sort = off"); err != nil {
			return err
		}
		keys, err = sqlc.New(tx).RevisitsAfter(ctx, p.State.ID, after, int32(p.Config.UndoBatch().Rows))
		return err
	})
	return keys, err
}

// revisitPage makes a page of them, which leaves the checkpoint where it is.
func revisitPage(ctx context.Context, p *pipeline.Pipeline, run pipeline.Run, keys []string) (page source.Page, err error) {
	if p.Config.Source.Carries() { // a file that puts things right must reach the inbox first
		page, err = nextPage(ctx, p, run)
	} else if err = grow(ctx, p, run); err == nil {
		err = p.Capture.Verify(ctx, p.State.Checkpoint)
	}
	if err != nil {
		return page, err
	}
	if p.Config.Target.Replaces() { // that file goes with them, or its parts would be a mix
		if page.Keys = slices.Compact(slices.Sorted(slices.Values(append(page.Keys, keys...)))); page.Next == nil {
			page.Next = p.State.Checkpoint
		}
		return page, nil
	}
	n, err := p.Source.Fit(ctx, keys, p.Config.Batch.Bytes)
	return source.Page{Keys: keys[:n], Next: p.State.Checkpoint, More: true}, err
}

// eachRevisit passes them all to each, a batch at a time.
func eachRevisit(ctx context.Context, p *pipeline.Pipeline, each func(keys []string) error) error {
	for after := ""; ; {
		keys, err := revisitsAfter(ctx, p, after)
		if err != nil || len(keys) == 0 {
			return err
		}
		n, err := p.Source.Fit(ctx, keys, p.Config.Batch.Bytes)
		if err != nil {
			return err
		}
		after = keys[n-1]
		if err := each(keys[:n]); err != nil {
			return err
		}
	}
}

// vanishing is [source.Capture.Vanishing] with the deletes among the keys to revisit.
func vanishing(ctx context.Context, p *pipeline.Pipeline, each func(keys []string) error) error {
	var revisiting bool
	err := eachRevisit(ctx, p, func(keys []string) error {
		revisiting = true
		missing, err := p.Source.Missing(ctx, keys, source.Filter{})
		if err != nil {
			return err
		}
		return each(missing)
	})
	if err != nil {
		return err
	}
	return p.Capture.Vanishing(ctx, p.State.Checkpoint, func(keys []string) (err error) {
		if revisiting { // or a key would count twice
			if keys, err = sqlc.New(p.DB).WithoutRevisits(ctx, keys, p.State.ID); err != nil {
				return err
			}
		}
		return each(keys)
	})
}
