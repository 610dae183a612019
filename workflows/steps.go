package workflows

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// steps only names the activities; a worker has the real ones.
var steps *activities.Activities

// How long one attempt at a step may take. Only a step whose work grows with
// the whole table is long.
const (
	ordinary = 30 * time.Minute
	long     = 24 * time.Hour
)

// start starts a step. A passing fault is retried for as long as it lasts. A
// killed worker is missed after the heartbeat's timeout, so its step is under
// way elsewhere within that plus the longest backoff.
func start(ctx workflow.Context, timeout time.Duration, step, input any) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: timeout,
		WaitForCancellation: true,
		HeartbeatTimeout:    10 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumInterval: 15 * time.Second},
	}), step, input)
}

// call starts a step and waits for it.
func call[R any](ctx workflow.Context, timeout time.Duration, step, input any) (result R, err error) {
	err = start(ctx, timeout, step, input).Get(ctx, &result)
	return result, err
}

// take is call, unless an earlier activity has taken the step along. That outcome serves once.
func take[R any](ctx workflow.Context, along **activities.Outcome[R], timeout time.Duration, step, input any) (R, error) {
	outcome := *along
	if outcome == nil {
		return call[R](ctx, timeout, step, input)
	}
	*along = nil
	return outcome.Get()
}

// asChild returns the context for a child that ends with its parent.
func asChild(ctx workflow.Context, ref activities.Ref, id, job string) workflow.Context {
	return workflow.WithChildOptions(ctx, childOptions(ref, id, job))
}

// leave starts a helper that outlives the run, and returns once it has started.
func leave(ctx workflow.Context, ref activities.Ref, job, name string) error {
	options := childOptions(ref, helperID(job, ref), job)
	options.ParentClosePolicy = enums.PARENT_CLOSE_POLICY_ABANDON
	return workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), name, ref).GetChildWorkflowExecution().Get(ctx, nil)
}

func childOptions(ref activities.Ref, id, job string) workflow.ChildWorkflowOptions {
	return workflow.ChildWorkflowOptions{
		WorkflowID:            id,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		StaticSummary:         ref.Pipeline + ": " + job,
		Memo:                  map[string]any{PipelineMemo: ref.Pipeline},
		// Its steps inherit the key. Where Temporal has fairness on, other work then need not queue behind all of a backfill's.
		Priority: temporal.Priority{FairnessKey: ref.Pipeline},
	}
}

// cause strips the layers that Temporal wraps round a step's error, so that a
// failed run says at the top what went wrong.
func cause(err error) error {
	if application, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return application
	}
	if canceled, ok := errors.AsType[*temporal.CanceledError](err); ok {
		return canceled
	}
	return err
}
