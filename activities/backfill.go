package activities

import (
	"context"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/load"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/relay"
	"github.com/georefresh/georefresh/internal/smoke"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// PlanBackfillInput is the input of PlanBackfill.
type PlanBackfillInput struct {
	Ref
	Where string    `json:"where,omitempty"`
	BBox  []float64 `json:"bbox,omitempty"`
	// OnlyBaseline plans nothing unless a baseline is due.
	OnlyBaseline bool `json:"only_baseline,omitempty"`
	// Combine asks for [PlanBackfillResult.Left]; see [PlanInput.Combine].
	Combine bool `json:"combine,omitempty"`
}

// PlanBackfillResult is the result of PlanBackfill.
type PlanBackfillResult struct {
	// Plan is 0 if there is nothing to do.
	Plan     int64    `json:"plan,omitempty"`
	Baseline bool     `json:"baseline,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Left, if set, saves the run its first ListRanges.
	Left *ListRangesResult `json:"left,omitempty"`
}

// PlanBackfill cuts the source into key ranges, and finds the target's rows that the source no longer has.
func (a *Activities) PlanBackfill(ctx context.Context, in PlanBackfillInput) (PlanBackfillResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (PlanBackfillResult, error) {
		baseline := p.State.Baseline != sqlc.BaselineDone
		if in.OnlyBaseline && !baseline {
			return PlanBackfillResult{}, nil
		}
		if err := config.Box(in.BBox).Check(); in.BBox != nil && err != nil {
			return PlanBackfillResult{}, fault.Permanentf("correct it", "the backfill's bbox %w", err)
		}
		plan, err := backlog.Backfill(ctx, p, in.run(ctx), source.Filter{Where: in.Where, BBox: in.BBox})
		if err != nil {
			return PlanBackfillResult{}, err
		}
		result := PlanBackfillResult{Plan: plan.Backlog, Baseline: baseline, Warnings: plan.Warnings}
		if !in.Combine {
			return result, nil
		}
		// A fault from here on is left to ListRanges, since a retry of this step would plan again.
		if p, err := p.Reload(ctx); err == nil {
			if left, err := listRanges(ctx, p, plan.Backlog); err == nil {
				result.Left = &left
			}
		}
		return result, nil
	})
}

// PlanInput is the input of ListRanges and FinishBackfill.
type PlanInput struct {
	Ref
	Plan int64 `json:"plan"`
	// Combine asks ListRanges for the fields that shorten a backfill. A workflow of an earlier
	// release ignores those, so its history would not replay if they were in it.
	Combine bool `json:"combine,omitempty"`
}

// ListRangesResult is the result of ListRanges.
type ListRangesResult struct {
	// Changes may be applied side by side, Parallel at a time.
	Changes  []int64 `json:"changes,omitempty"`
	Parallel int     `json:"parallel"`
	RowsLeft int64   `json:"rows_left"`
	// All is set if the plan has no other changes left.
	All bool `json:"all,omitempty"`
	// FirstLoad is set if the target was empty. Its batches dirty no tiles.
	FirstLoad bool `json:"first_load,omitempty"`
	// Direct is set if the changes are for LoadRanges, which needs LastBatch.
	Direct    bool  `json:"direct,omitempty"`
	LastBatch int64 `json:"last_batch,omitempty"`
	// Gone is set if another run has finished the plan, or a new baseline has overtaken it.
	Gone   bool `json:"gone,omitempty"`
	Paused bool `json:"paused,omitempty"`
}

// rangesAtOnce bounds what one round of ranges adds to a workflow's history.
const rangesAtOnce = 100

// ListRanges returns the next ranges of a plan that are yet to be applied.
func (a *Activities) ListRanges(ctx context.Context, in PlanInput) (ListRangesResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (ListRangesResult, error) {
		left, err := listRanges(ctx, p, in.Plan)
		if !in.Combine {
			left.All, left.FirstLoad, left.Direct = false, false, false
		}
		return left, err
	})
}

func listRanges(ctx context.Context, p *pipeline.Pipeline, plan int64) (ListRangesResult, error) {
	left, err := backlog.Remaining(ctx, p, plan, rangesAtOnce)
	return ListRangesResult{
		Changes: left.Changes, Parallel: p.Config.Backfill.Parallel, RowsLeft: left.Rows, All: left.All,
		FirstLoad: p.State.Baseline == sqlc.BaselineLoading, Direct: load.Suits(p), LastBatch: p.State.LastBatch,
		Gone: left.Gone, Paused: p.State.Paused,
	}, err
}

// FinishBackfill builds the spatial index after a first load, runs ANALYZE, and marks a baseline as done.
func (a *Activities) FinishBackfill(ctx context.Context, in PlanInput) error {
	_, err := step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (struct{}, error) {
		if p.State.Baseline == sqlc.BaselineLoading {
			// The index is built on one core, so the others can read the load back meanwhile.
			wait := relay.Go(func() { _ = smoke.PassLoad(ctx, p) }) // or else SmokeTest does
			defer wait()
		}
		return struct{}{}, backlog.Finish(ctx, p, in.Plan, in.run(ctx))
	})
	return err
}
