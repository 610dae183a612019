package activities

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/retention"
	"github.com/georefresh/georefresh/sqlc"
)

// PruneInput is the input of Prune.
type PruneInput struct {
	Ref
	// Succeeded also clears the record of an earlier run's failure.
	Succeeded bool `json:"succeeded,omitempty"`
}

// PruneResult is the result of Prune.
type PruneResult struct {
	LastBatch int64 `json:"last_batch"`
}

// Prune deletes the audit rows, stages and old versions that are of no more use.
func (a *Activities) Prune(ctx context.Context, in PruneInput) (PruneResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (PruneResult, error) {
		err := retention.Prune(ctx, p)
		if err == nil && in.Succeeded {
			err = sqlc.New(p.DB).ClearFailure(ctx, p.State.ID)
		} else if err != nil && !in.Succeeded { // it must neither hide nor delay the run's own outcome
			p.Log.Warn("pruning is put off", "error", err)
			err = nil
		}
		return PruneResult{LastBatch: p.State.LastBatch}, err
	})
}
