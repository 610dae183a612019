package activities

import (
	"context"
	"errors"
	"time"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/load"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// LoadRangesInput is the input of LoadRanges.
type LoadRangesInput struct {
	PlanInput
	Changes []int64 `json:"changes"`
	// Since is a batch from before any of them was applied.
	Since int64 `json:"since,omitempty"`
}

// LoadRangesResult is the result of LoadRanges.
type LoadRangesResult struct {
	// ApplyResult adds up the batches.
	ApplyResult
	Batches int64 `json:"batches,omitempty"`
}

// LoadRanges applies some ranges of a first load in turn, each as a batch of its own, straight from
// a source in the target's database. If it is repeated, it also counts what earlier attempts have applied.
func (a *Activities) LoadRanges(ctx context.Context, in LoadRangesInput) (LoadRangesResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (result LoadRangesResult, err error) {
		direct, err := load.Possible(ctx, p, in.Plan)
		if err != nil {
			return result, err
		}
		for _, change := range in.Changes {
			var applied ApplyResult
			if direct {
				// What stands in one range's way is apt to do so in the next.
				if applied, err = loadDirectly(ctx, p, in.Ref, change); errors.Is(err, apply.ErrDeclined) {
					p.Log.Info("a first load goes on through Transform", "reason", err)
					direct = false
				}
			}
			if !direct {
				applied, err = loadStaged(ctx, p, in.Ref, change)
			}
			if err != nil {
				return result, err
			}
			result.add(ApplyResult{Warnings: applied.Warnings})
			if result.Paused = applied.Paused; result.Paused {
				break
			}
		}
		batches, err := sqlc.New(p.DB).BatchesOfWorkflow(ctx, sqlc.BatchesOfWorkflowParams{
			PipelineID: p.State.ID, Since: in.Since, Run: in.Run, WorkflowID: in.run(ctx).WorkflowID,
		})
		for _, b := range batches {
			result.add(countsOf(b))
		}
		result.Batches = int64(len(batches))
		return result, err
	})
}

func loadDirectly(ctx context.Context, p *pipeline.Pipeline, ref Ref, id int64) (ApplyResult, error) {
	change, err := backlog.LoadChange(ctx, p, id)
	if err != nil || change == nil {
		return ApplyResult{}, err
	}
	if change.Selected.Keys != nil { // those that no range has, such as keys with a NULL
		return loadStaged(ctx, p, ref, id)
	}
	defer p.Metrics.Step("Apply", time.Now())
	stage, direct, err := load.Stage(ctx, p, change.Backlog, id, change.Selected)
	if err != nil {
		return ApplyResult{}, err
	}
	return applyWith(ctx, p, ApplyInput{Ref: ref, Change: id, BatchKey: apply.Key(ref.run(ctx).WorkflowID, stage)}, direct)
}

func loadStaged(ctx context.Context, p *pipeline.Pipeline, ref Ref, id int64) (ApplyResult, error) {
	began := time.Now()
	stage, err := transformChange(ctx, p, TransformInput{Ref: ref, Change: id})
	if began = p.Metrics.Step("Transform", began); err != nil || stage.BatchKey == "" {
		return ApplyResult{}, err
	}
	defer p.Metrics.Step("Apply", began)
	return applyStage(ctx, p, ApplyInput{Ref: ref, Change: id, BatchKey: stage.BatchKey})
}
