package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// applyRanges applies the listed ranges side by side, each in a child. One that is alone needs none.
func (r *run) applyRanges(ctx workflow.Context, left activities.ListRangesResult) (failure error) {
	r.Progress.Total = r.Progress.Done + left.RowsLeft
	r.report(ctx, "reading key ranges")
	shares := r.share(left)
	if left.All && len(left.Changes) == 1 {
		r.LooseEnds = true // an Apply may commit though its run is cancelled
		applied, err := backfillRange(ctx, shares[0])
		r.addRange(ctx, applied)
		return err
	}

	running, children := 0, workflow.NewSelector(ctx)
	done := func(child workflow.Future) {
		var applied activities.LoadRangesResult
		// After a reset, the range's earlier child may still be at it. If that fails, the next round has the range again.
		if err := child.Get(ctx, &applied); failure == nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) && !temporal.IsTerminatedError(err) {
			failure = err
		}
		running--
		r.addRange(ctx, applied)
	}
	for todo := shares; ; children.Select(ctx) {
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

// rangeInput is the input of backfillRange.
type rangeInput struct {
	activities.TransformInput
	// Load, if set, has the change and some that follow it.
	Load *activities.LoadRangesInput `json:"load,omitempty"`
}

// longestShare is how many changes one child loads directly. With one each, Temporal would have a good part of the work.
const longestShare = 10

// share deals the changes out to children.
func (r *run) share(left activities.ListRangesResult) (shares []rangeInput) {
	size := 1
	if left.Direct { // evenly, so that no child is left to finish alone
		turns := 1 + (len(left.Changes)-1)/(left.Parallel*longestShare)
		size += (len(left.Changes) - 1) / (left.Parallel * turns)
	}
	for changes := range slices.Chunk(left.Changes, size) {
		in := rangeInput{TransformInput: activities.TransformInput{Ref: r.Ref, Change: changes[0]}}
		if left.Direct {
			in.Load = &activities.LoadRangesInput{PlanInput: activities.PlanInput{Ref: r.Ref, Plan: r.Plan}, Changes: changes, Since: left.LastBatch}
		}
		shares = append(shares, in)
	}
	return shares
}

func (r *run) addRange(ctx workflow.Context, applied activities.LoadRangesResult) {
	r.addSum(applied.ApplyResult, max(applied.Batches, min(applied.Batch, 1)))
	r.Progress.Done += applied.Inserted + applied.Updated + applied.Deleted + applied.Unchanged + applied.Quarantined
	r.report(ctx, "reading key ranges")
}

func (r *run) startRange(ctx workflow.Context, in rangeInput) workflow.Future {
	id := fmt.Sprintf("%s-range-%d", workflow.GetInfo(ctx).WorkflowExecution.ID, in.Change)
	return workflow.ExecuteChildWorkflow(asChild(ctx, r.Ref, id, "key range"), backfillRangeName, in)
}

// backfillRange applies one key range.
func backfillRange(ctx workflow.Context, in rangeInput) (applied activities.LoadRangesResult, err error) {
	if in.Load != nil {
		applied, err = call[activities.LoadRangesResult](ctx, ordinary, steps.LoadRanges, *in.Load)
	} else {
		applied.ApplyResult, err = applyChange(ctx, in.Ref, in.Change, time.Time{})
	}
	return applied, cause(err)
}
