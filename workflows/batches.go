package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// staged is a change that has been through Transform. It has no batch key if another run got there first.
type staged struct {
	activities.DetectResult
	activities.TransformResult
}

// applyChanges applies a change, and as many after it as can be staged while the one before applies.
func (r *run) applyChanges(ctx workflow.Context, first activities.DetectResult) (caughtUp bool, err error) {
	r.LooseEnds = true // an Apply may commit though its run is cancelled
	r.reportChange(ctx, first)
	next, err := r.stage(ctx, first)
	for err == nil && next.Change != 0 {
		r.reportChange(ctx, next.DetectResult)
		var applied activities.ApplyResult
		ahead := r.readAhead(ctx, next)
		if next.BatchKey != "" {
			in := activities.ApplyInput{Ref: r.Ref, Change: next.Change, BatchKey: next.BatchKey, Until: r.Until}
			if applied, err = call[activities.ApplyResult](ctx, ordinary, steps.Apply, in); err != nil {
				ahead.drop(ctx)
				return false, err
			}
		}
		r.Progress.Done += int64(next.Keys)
		if r.add(applied); !applied.CaughtUp {
			r.invalidateMeanwhile(ctx)
			r.readBackMeanwhile(ctx, next)
		}
		if applied.CaughtUp || applied.Paused {
			ahead.drop(ctx)
			return applied.CaughtUp, nil
		}
		next, err = ahead.get(ctx)
	}
	return false, err
}

func (r *run) reportChange(ctx workflow.Context, next activities.DetectResult) {
	r.Progress.Total = max(r.Progress.Total, r.Progress.Done+max(next.Pending, int64(next.Keys)))
	r.report(ctx, "applying changes")
}

func (r *run) stage(ctx workflow.Context, next activities.DetectResult) (staged, error) {
	stage, err := call[activities.TransformResult](ctx, ordinary, steps.Transform, activities.TransformInput{Ref: r.Ref, Change: next.Change})
	return staged{next, stage}, err
}

// reading is the staging of the next change, beside an Apply. Its zero value has nothing to read.
type reading struct {
	future workflow.Future
	cancel workflow.CancelFunc
}

// readAhead begins to stage the change after one. Should that one not commit, the database refuses this one too.
func (r *run) readAhead(ctx workflow.Context, last staged) reading {
	if !r.combines || !last.More || last.BatchKey == "" || historyIsFull(ctx) {
		return reading{}
	}
	ctx, cancel := workflow.WithCancel(ctx)
	future, promise := workflow.NewFuture(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		defer cancel()
		next, err := call[activities.DetectResult](ctx, ordinary, steps.Detect, activities.DetectInput{Ref: r.Ref, After: last.BatchKey})
		if err != nil || next.Change == 0 {
			promise.Set(staged{}, err)
		} else {
			promise.Set(r.stage(ctx, next))
		}
	})
	return reading{future, cancel}
}

func (a reading) get(ctx workflow.Context) (next staged, err error) {
	if a.future != nil {
		err = a.future.Get(ctx, &next)
	}
	return next, err
}

// drop returns once the reading has stopped, so that Prune finds all that it has left.
func (a reading) drop(ctx workflow.Context) {
	if a.future != nil {
		a.cancel()
		_ = a.future.Get(ctx, nil)
	}
}

// applyChange takes one change through Transform and Apply. If another run
// gets there first, it returns no batch, and that is no error.
func applyChange(ctx workflow.Context, ref activities.Ref, change int64, until time.Time) (activities.ApplyResult, error) {
	stage, err := call[activities.TransformResult](ctx, ordinary, steps.Transform, activities.TransformInput{Ref: ref, Change: change})
	if err != nil || stage.BatchKey == "" {
		return activities.ApplyResult{}, err
	}
	return call[activities.ApplyResult](ctx, ordinary, steps.Apply, activities.ApplyInput{Ref: ref, Change: change, BatchKey: stage.BatchKey, Until: until})
}
