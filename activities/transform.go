package activities

import (
	"context"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/transform"
	"github.com/georefresh/georefresh/sqlc"
)

// TransformInput is the input of Transform.
type TransformInput struct {
	Ref
	Change int64 `json:"change"`
}

// TransformResult is the result of Transform.
type TransformResult struct {
	// BatchKey names the stage. It is empty if the change is out of date, or another run has dealt with it.
	BatchKey string `json:"batch_key,omitempty"`
}

// Transform reads a change's rows as they are now, and stages them: validated,
// reprojected and repaired, or as dead letters.
func (a *Activities) Transform(ctx context.Context, in TransformInput) (TransformResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (TransformResult, error) {
		result, err := transformChange(ctx, p, in)
		return result, abandon(ctx, p, in.Change, err)
	})
}

func transformChange(ctx context.Context, p *pipeline.Pipeline, in TransformInput) (TransformResult, error) {
	change, err := backlog.LoadChange(ctx, p, in.Change)
	if err != nil || change == nil {
		return TransformResult{}, err
	}
	stage, err := transform.Job{
		DB: p.DB, Config: p.Config, Reader: p.Source, Target: p.Target, Selected: change.Selected, Slow: change.Slow, NoDeletes: change.Queued,
		Unsnapped: p.State.Pressure != "" && p.Config.MayLandUnsnapped(),
		Stage:     sqlc.OpenStageParams{PipelineID: p.State.ID, BacklogID: change.Backlog, ChangeID: in.Change, Definition: p.Hash},
	}.Run(ctx)
	if err != nil {
		return TransformResult{}, err
	}
	if stands, err := change.Stands(ctx, p); !stands {
		return TransformResult{}, err
	}
	return TransformResult{BatchKey: apply.Key(in.run(ctx).WorkflowID, stage)}, nil
}
