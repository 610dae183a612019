package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// applyRanges applies the listed ranges side by side, each in a child. One that is alone needs none.
func (r *run) applyRanges(ctx workflow.Context, left activities.ListRangesResult) (failure error) {
	r.Progress.Total = r.Progress.Done + left.RowsLeft
	r.report(ctx, "reading key ranges")
	if left.All && len(left.Changes) == 1 {
		r.LooseEnds = true // an Apply may commit though its run is cancelled
		applied, err := backfillRange(ctx, activities.TransformInput{Ref: r.Ref, Change: left.Changes[0]})
		r.addRange(ctx, applied)
		return err
	}

	running, children := 0, workflow.NewSelector(ctx)
	done := func(child workflow.Future) {
		var applied activities.ApplyResult
		// After a reset, the range's earlier child may still be at it. If that fails, the next round has the range again.
		if err := child.Get(ctx, &applied); failure == nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) && !temporal.IsTerminatedError(err) {
			failure = err
		}
		running--
		r.addRange(ctx, applied)
	}
	for todo := left.Changes; ; children.Select(ctx) {
		for ; len(todo) > 0 && running < left.Parallel && failure == nil && !r.Result.Paused; todo = todo[1:] {
			children.AddFuture(r.startRange(ctx, todo[0]), done)
			running++
		}
		if running == 0 {
			return failure
		}
		if r.Result.Batches > 0 && !left.FirstLoad {
			r.invalidateMeanwhile(ctx)
		}
	}
}

func (r *run) addRange(ctx workflow.Context, applied activities.ApplyResult) {
	r.add(applied)
	r.Progress.Done += applied.Inserted + applied.Updated + applied.Deleted + applied.Unchanged + applied.Quarantined
	r.report(ctx, "reading key ranges")
}

func (r *run) startRange(ctx workflow.Context, change int64) workflow.Future {
	id := fmt.Sprintf("%s-range-%d", workflow.GetInfo(ctx).WorkflowExecution.ID, change)
	return workflow.ExecuteChildWorkflow(asChild(ctx, r.Ref, id, "key range"), backfillRangeName, activities.TransformInput{Ref: r.Ref, Change: change})
}

// backfillRange applies one key range.
func backfillRange(ctx workflow.Context, in activities.TransformInput) (activities.ApplyResult, error) {
	applied, err := applyChange(ctx, in.Ref, in.Change, time.Time{})
	return applied, cause(err)
}
