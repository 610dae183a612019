package workflows

import (
	"errors"
	"time"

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
		next := r.nextRound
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
		activities.PlanBackfillInput{Ref: r.Ref, Where: in.Where, BBox: in.BBox, OnlyBaseline: r.OnlyBaseline, Combine: true})
	r.Plan, r.Backfilled = planned.Plan, planned.Plan == 0
	r.OnlyBaseline = r.OnlyBaseline || planned.Baseline // a baseline covers whatever was asked for
	r.warn(planned.Warnings...)
	if err != nil || planned.Left == nil {
		return err
	}
	return r.round(ctx, *planned.Left)
}

// nextRound asks the database which ranges are left, so a crash loses only those in flight.
func (r *run) nextRound(ctx workflow.Context) error {
	left, err := call[activities.ListRangesResult](ctx, ordinary, steps.ListRanges, activities.PlanInput{Ref: r.Ref, Plan: r.Plan, Combine: true})
	if err != nil {
		return err
	}
	return r.round(ctx, left)
}

// round applies some of the plan's ranges, and finishes the plan once none is left.
func (r *run) round(ctx workflow.Context, left activities.ListRangesResult) error {
	switch {
	case left.Paused:
		r.Result.Paused = true
		return nil
	case left.Gone:
		r.Plan = 0
		return nil
	case len(left.Changes) > 0:
		before := r.Result.Batches
		err := r.applyRanges(ctx, left)
		// A range that has made no batch may be done too, but only the database knows.
		if done := left.All && r.Result.Batches-before == int64(len(left.Changes)); err != nil || !done || r.Result.Paused {
			return err
		}
	}
	r.report(ctx, "indexing and analysing")
	r.Backfilled, r.LooseEnds = true, true
	return start(ctx, long, steps.FinishBackfill, activities.PlanInput{Ref: r.Ref, Plan: r.Plan}).Get(ctx, nil)
}
