package workflows

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// RollbackInput is the input of [Rollback].
type RollbackInput struct {
	Pipeline string `json:"pipeline"`
	// To is the number of the batch to go back to. It is required, and 0 means before the first.
	To *int64 `json:"to"`
	// Continued is for the workflow's own use.
	Continued *state `json:"continued,omitempty"`
}

// UnmarshalJSON refuses an unknown field, so that a slip does not run something else than was meant.
func (in *RollbackInput) UnmarshalJSON(text []byte) error {
	type plain RollbackInput
	return strictly(text, (*plain)(in))
}

// Rollback pauses a pipeline, and restores its target's rows as they were after a
// batch, in new batches with their own purges. Once the pipeline is resumed, a refresh
// reads those keys again. Going back to the last batch changes nothing, and does not pause.
func Rollback(ctx workflow.Context, in RollbackInput) (Result, error) {
	// A state of any kind keeps begin from preparing, which might adopt the very edit that is to be undone.
	r, err := begin(ctx, cmp.Or(in.Continued, &state{}), activities.PrepareInput{Ref: activities.Ref{Pipeline: in.Pipeline}})
	if err == nil && in.Continued == nil {
		err = r.beginRollback(ctx, in)
	}
	if err != nil {
		return Result{}, cause(err)
	}
	if err = r.restore(ctx); errors.Is(err, errHistoryFull) {
		in.Continued = r.handOver(ctx)
		return Result{}, workflow.NewContinueAsNewError(ctx, Rollback, in)
	}
	if err == nil && r.Result.RowsFailed > 0 {
		r.warn(fmt.Sprintf("the target has refused %d old rows, which stay as they were before the rollback", r.Result.RowsFailed))
	}
	return r.end(ctx, err)
}

func (r *run) beginRollback(ctx workflow.Context, in RollbackInput) error {
	if in.Pipeline == "" || in.To == nil {
		return refused(`the input needs a pipeline and a batch, as in {"pipeline":"parcels","to":17}`)
	}
	if err := workflow.UpsertMemo(ctx, map[string]any{PipelineMemo: in.Pipeline}); err != nil {
		return err
	}
	r.Began, r.Ref = workflow.Now(ctx), activities.Ref{Pipeline: in.Pipeline, Run: workflow.GetInfo(ctx).OriginalRunID}
	r.report(ctx, "pausing")
	begun, err := call[activities.BeginRollbackResult](ctx, long, steps.BeginRollback, activities.BeginRollbackInput{Ref: r.Ref, To: *in.To})
	r.Ref.UID, r.Plan, r.LooseEnds = begun.UID, begun.Plan, begun.Plan != 0
	r.Result.LastBatch, r.Result.Paused = begun.LastBatch, begun.Paused
	return cmp.Or(err, refused(begun.Refusal))
}

// restore applies old rows until the plan has none left. The database knows which those are.
func (r *run) restore(ctx workflow.Context) error {
	for r.Plan != 0 {
		if historyIsFull(ctx) {
			return errHistoryFull
		}
		r.report(ctx, "restoring rows")
		next, err := call[activities.RestoreResult](ctx, long, steps.Restore, activities.PlanInput{Ref: r.Ref, Plan: r.Plan})
		if next.Warning != "" {
			r.warn(next.Warning)
		}
		if err = cmp.Or(err, refused(next.Refusal)); err != nil || next.Change == 0 {
			return err
		}
		r.Progress.Total = r.Progress.Done + next.KeysLeft
		applied, err := call[activities.ApplyResult](ctx, ordinary, steps.Apply, activities.ApplyInput{Ref: r.Ref, Change: next.Change, BatchKey: next.BatchKey})
		if err != nil {
			return err
		}
		r.Progress.Done += next.Keys
		r.add(applied)
		r.invalidateMeanwhile(ctx)
	}
	return nil
}

// refused returns the error that ends a run for a reason, or nil for none.
func refused(reason string) error {
	if reason == "" {
		return nil
	}
	return temporal.NewNonRetryableApplicationError(reason, ErrorPermanent, nil)
}
