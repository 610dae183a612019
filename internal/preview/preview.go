// Package preview works out what a refresh would do, and leaves no trace.
//
// Each batch goes through the refresh's own Transform and comparison, on
// temporary tables, in a transaction of its own that is rolled back.
package preview

import (
	"context"
	"errors"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

const overtaken = "a run applied changes meanwhile, so some rows may be missing here or count as unchanged"

// Run previews a refresh. progress is told the number of keys read so far, after each batch.
func Run(ctx context.Context, r *pipeline.Runtime, name string, progress func(keys int64)) (*Result, error) {
	p, err := r.Foresee(ctx, name)
	if err != nil {
		return nil, err
	}
	rehearser, rehearses := p.Capture.(source.Rehearser)
	if !rehearses {
		return refresh(ctx, p, progress)
	}
	var result *Result
	err = rehearser.Rehearse(ctx, p.State.Baseline != sqlc.BaselineDone, func() (err error) {
		if p.State.Baseline == sqlc.BaselineDone { // what has just come may have other columns
			if err := p.ForeseeGrowth(ctx); err != nil {
				return err
			}
		}
		result, err = refresh(ctx, p, progress)
		return err
	})
	return result, err
}

func refresh(ctx context.Context, p *pipeline.Pipeline, progress func(int64)) (*Result, error) {
	if p.State.Baseline != sqlc.BaselineDone {
		return baseline(ctx, p, progress)
	}

	w := newWalk(p, progress)
	if err := w.warnOfDrops(ctx); err != nil {
		return nil, err
	}
	failure := w.peek.Captured(ctx)
	if failure == nil {
		failure = w.expire(ctx)
	}
	now, err := sqlc.New(p.DB).PipelineByID(ctx, p.State.ID)
	if err != nil {
		return nil, err
	}
	switch gap := source.AsGap(failure); {
	// A run beside this one prunes the changes that it has applied, which looks like a gap from here.
	case now.CheckpointVersion != p.State.CheckpointVersion && (gap != nil || errors.Is(failure, apply.ErrLost)),
		now.LastBatch != p.State.LastBatch && failure == nil:
		w.result.Warnings = append(w.result.Warnings, overtaken)
	case gap != nil && gap.Routine:
		p.State.Baseline, p.State.BaselineReason = sqlc.BaselineDue, gap.Cause
		return baseline(ctx, p, progress)
	case failure != nil:
		return nil, failure
	}
	return w.finish(), nil
}

// baseline previews a read of the whole source. Its rows can be compared only
// with a target that stays as it is, and need not be with an empty one.
func baseline(ctx context.Context, p *pipeline.Pipeline, progress func(int64)) (*Result, error) {
	w := newWalk(p, progress)
	due := &Baseline{Reason: p.State.BaselineReason}
	w.result.Baseline = due
	err := p.Source.Ranges(ctx, source.Filter{}, p.Config.Batch, func(_ source.Selection, rows int) error {
		due.Rows += int64(rows)
		return nil
	})
	if err != nil {
		return nil, err
	}

	first, err := isFirstLoad(ctx, p)
	if err != nil {
		return nil, err
	} else if first {
		w.dirty.AddAll()
		return w.finish(), nil
	}
	setup, err := p.Target.Setup(ctx, p.DB, p.Earlier)
	if err != nil {
		return nil, err
	}
	if setup.Reshapes {
		w.dirty.AddAll()
	}
	if due.Compared = p.State.ID != 0 && len(setup.Statements) == 0; due.Compared {
		if err := w.peek.Backfill(ctx, sqlc.KindBaseline, source.Filter{}); err != nil {
			return nil, err
		}
	}
	return w.finish(), nil
}

func isFirstLoad(ctx context.Context, p *pipeline.Pipeline) (bool, error) {
	if exists, err := p.Target.Exists(ctx, p.DB); err != nil || !exists || p.State.Baseline == sqlc.BaselineLoading {
		return true, err
	}
	return p.Target.IsEmpty(ctx, p.DB)
}
