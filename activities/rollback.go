package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rollback"
)

// BeginRollbackInput is the input of BeginRollback.
type BeginRollbackInput struct {
	Ref
	To int64 `json:"to"`
}

// BeginRollbackResult is the result of BeginRollback.
type BeginRollbackResult struct {
	UID string `json:"uid"`
	// Plan is 0 if there is nothing to undo.
	Plan      int64 `json:"plan,omitempty"`
	LastBatch int64 `json:"last_batch"`
	Paused    bool  `json:"paused,omitempty"`
	// Refusal says why nothing was begun. It is no error, which status would keep as the pipeline's.
	Refusal string `json:"refusal,omitempty"`
}

// BeginRollback pauses a pipeline that can go back to a batch. Unlike Prepare, it adopts no edit and needs no source.
func (a *Activities) BeginRollback(ctx context.Context, in BeginRollbackInput) (BeginRollbackResult, error) {
	return guard(ctx, a, in.Pipeline, func() (result BeginRollbackResult, err error) {
		if _, err := a.runtime.Config().Pipeline(in.Pipeline); err != nil {
			result.Refusal = fmt.Sprintf("%v; correct the name, or give the worker a configuration that has it", err)
			return result, nil
		}
		if err := a.runtime.Upgrade(ctx); err != nil {
			return result, err
		}
		p, err := a.runtime.Find(ctx, in.Pipeline)
		if errors.Is(err, pipeline.ErrNoState) {
			result.Refusal = err.Error()
			return result, nil
		} else if err != nil {
			return result, err
		}
		result = BeginRollbackResult{UID: p.State.UID, LastBatch: p.State.LastBatch}
		result.Plan, err = rollback.Begin(ctx, p, in.Run, in.To)
		result.Paused = p.State.Paused || result.Plan != 0
		result.Refusal, err = refusal(err)
		return result, err
	})
}

// RestoreResult is the result of Restore.
type RestoreResult struct {
	// Change is 0 once the rollback is through.
	Change   int64  `json:"change,omitempty"`
	BatchKey string `json:"batch_key,omitempty"`
	Keys     int64  `json:"keys,omitempty"`
	KeysLeft int64  `json:"keys_left,omitempty"`
	Warning  string `json:"warning,omitempty"`
	// Refusal says why it stops unfinished.
	Refusal string `json:"refusal,omitempty"`
}

// Restore stages the next batch's worth of a rollback's old rows.
func (a *Activities) Restore(ctx context.Context, in PlanInput) (RestoreResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (RestoreResult, error) {
		next, err := rollback.Next(ctx, p, in.Plan)
		result := RestoreResult{Change: next.Change, Keys: next.Keys, KeysLeft: next.Left, Warning: next.Warning}
		if next.Change != 0 {
			result.BatchKey = apply.Key(in.run(ctx).WorkflowID, next.Stage)
		}
		result.Refusal, err = refusal(err)
		return result, err
	})
}

func refusal(err error) (string, error) {
	if refused, is := errors.AsType[*rollback.RefusedError](err); is {
		return refused.Reason, nil
	}
	return "", err
}
