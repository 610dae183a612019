package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// BackfillInput is the input of [Backfill].
type BackfillInput struct {
	Pipeline string `json:"pipeline"`
	// Where narrows the backfill to the source rows that match this SQL.
	Where string `json:"where,omitempty"`
	// BBox narrows it to the rows in a box: west, south, east and north, in degrees.
	BBox []float64 `json:"bbox,omitempty"`
	// Definition is the hash of the definition that the caller's configuration
	// has. A worker with the same one adopts it, even if an edit has replaced it.
	Definition string `json:"definition,omitempty"`
	// Continued is for the workflow's own use.
	Continued *state `json:"continued,omitempty"`
}

// Backfill reads a pipeline's source again, in key ranges side by side, and makes
// the target equal to it. It first mends a capture or a target that is broken.
// Refreshes go on meanwhile.
func Backfill(ctx workflow.Context, in BackfillInput) (Result, error) {
	r, err := begin(ctx, in.Continued, activities.PrepareInput{Ref: activities.Ref{Pipeline: in.Pipeline}, Mend: true, Definition: in.Definition})
	if err != nil {
		return Result{}, err
	}
	if !r.ByFile {
		r.Until = time.Time{} // the checkpoint is the refreshes' business
	}
	if err = r.backfill(ctx, in); err == nil && !r.IsChild {
		err = r.catchUp(ctx) // on the keys that were put off
	}
	switch {
	case errors.Is(err, errHistoryFull):
		in.Continued = r.handOver(ctx)
		return Result{}, workflow.NewContinueAsNewError(ctx, Backfill, in)
	case r.IsChild:
		r.settle(ctx)
		return r.Result, cause(err)
	}
	return r.end(ctx, err)
}

func (r *run) backfill(ctx workflow.Context, in BackfillInput) error {
	for !r.Backfilled && !r.Result.Paused {
		if historyIsFull(ctx) {
			return errHistoryFull
		}
		next := r.applyRanges
		if r.Plan == 0 {
			next = func(ctx workflow.Context) error { return r.plan(ctx, in) }
		}
		if err := next(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) plan(ctx workflow.Context, in BackfillInput) error {
	r.report(ctx, "planning key ranges")
	planned, err := call[activities.PlanBackfillResult](ctx, long, steps.PlanBackfill,
		activities.PlanBackfillInput{Ref: r.Ref, Where: in.Where, BBox: in.BBox, OnlyBaseline: r.OnlyBaseline})
	r.Plan, r.Backfilled = planned.Plan, planned.Plan == 0
	r.OnlyBaseline = r.OnlyBaseline || planned.Baseline // a baseline covers whatever was asked for
	r.warn(planned.Warnings...)
	return err
}

// applyRanges does one round of the plan's ranges, or finishes the plan if there
// are none. The database knows which are left, so a crash loses only those in flight.
func (r *run) applyRanges(ctx workflow.Context) error {
	plan := activities.PlanInput{Ref: r.Ref, Plan: r.Plan}
	left, err := call[activities.ListRangesResult](ctx, ordinary, steps.ListRanges, plan)
	switch {
	case err != nil:
		return err
	case left.Paused:
		r.Result.Paused = true
		return nil
	case left.Gone:
		r.Plan = 0
		return nil
	case len(left.Changes) == 0:
		r.report(ctx, "indexing and analysing")
		r.Backfilled, r.LooseEnds = true, true
		_, err := call[struct{}](ctx, long, steps.FinishBackfill, plan)
		return err
	}
	r.Progress.Total = r.Progress.Done + left.RowsLeft
	r.report(ctx, "reading key ranges")

	var failure error
	running, children := 0, workflow.NewSelector(ctx)
	done := func(child workflow.Future) {
		var applied activities.ApplyResult
		// After a reset, the range's earlier child may still be at it. If that fails, the next round has the range again.
		if err := child.Get(ctx, &applied); failure == nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) && !temporal.IsTerminatedError(err) {
			failure = err
		}
		running--
		r.add(applied)
		r.Progress.Done += applied.Inserted + applied.Updated + applied.Deleted + applied.Unchanged + applied.Quarantined
		r.report(ctx, "reading key ranges")
	}
	for todo := left.Changes; ; children.Select(ctx) {
		for ; len(todo) > 0 && running < left.Parallel && failure == nil && !r.Result.Paused; todo = todo[1:] {
			children.AddFuture(r.startRange(ctx, todo[0]), done)
			running++
		}
		if running == 0 {
			return failure
		}
		if r.Result.Batches > 0 {
			r.invalidateMeanwhile(ctx)
		}
	}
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
