package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// ChainResult is the outcome for another pipeline that a refresh has taken along.
type ChainResult struct {
	Result
	// Error is why its run failed, if it did.
	Error string `json:"error,omitempty"`
}

// chainOf says how much of its chain a refresh takes along.
func chainOf(ctx workflow.Context, in RefreshInput) activities.Chain {
	switch {
	case in.Only, in.Follow:
		return ""
	case isScheduled(ctx):
		return activities.ChainUnscheduled
	}
	return activities.ChainWhole
}

func isScheduled(ctx workflow.Context) bool {
	return workflow.GetTypedSearchAttributes(ctx).ContainsKey(temporal.NewSearchAttributeKeyKeyword("TemporalScheduledById"))
}

// prepare refreshes the pipelines upstream first, since one of them may have yet to create the source.
func (r *run) prepare(ctx workflow.Context, in activities.PrepareInput) (activities.PrepareResult, error) {
	r.report(ctx, "preparing")
	ready, err := call[activities.PrepareResult](ctx, long, steps.Prepare, in)
	if r.Downstream = ready.Downstream; err != nil || len(ready.Upstream) == 0 {
		return ready, err
	}
	if err := r.refreshEach(ctx, ready.Upstream); err != nil {
		return ready, err
	}
	r.report(ctx, "preparing")
	in.Chain = ""
	return call[activities.PrepareResult](ctx, long, steps.Prepare, in)
}

// refreshDownstream passes the run's changes on. A scheduled run leaves that to a
// helper, so that a pipeline which is stuck does not keep the next run from starting.
func (r *run) refreshDownstream(ctx workflow.Context) error {
	if len(r.Downstream) == 0 {
		return nil
	}
	if !isScheduled(ctx) {
		return r.refreshEach(ctx, r.Downstream)
	}
	options := childOptions(r.Ref, helperID("chain", r.Ref), "chain")
	options.ParentClosePolicy = enums.PARENT_CLOSE_POLICY_ABANDON
	err := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), refreshChainName, r.Downstream).GetChildWorkflowExecution().Get(ctx, nil)
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		r.warn("the pipelines downstream are still being refreshed for an earlier run, so they wait for the next")
		return nil
	}
	return err
}

// refreshChain refreshes pipelines one after the other.
func refreshChain(ctx workflow.Context, pipelines []string) ([]ChainResult, error) {
	var r run
	err := r.refreshEach(ctx, pipelines)
	return r.Result.Chain, err
}

// refreshEach goes on past a pipeline that fails, whose target is still a sound source. It fails only if it is cancelled.
func (r *run) refreshEach(ctx workflow.Context, pipelines []string) error {
	for _, name := range pipelines {
		r.Progress.Child = workflow.GetInfo(ctx).WorkflowExecution.ID + "." + name
		r.report(ctx, "refreshing "+name)

		var outcome ChainResult
		options := childOptions(activities.Ref{Pipeline: name}, r.Progress.Child, "refresh")
		options.WaitForCancellation = true // it must not be terminated before it has handed its purges over
		child := workflow.WithChildOptions(ctx, options)
		err := workflow.ExecuteChildWorkflow(child, IncrementalRefresh, RefreshInput{Pipeline: name, Only: true}).Get(ctx, &outcome.Result)
		switch outcome.Pipeline = name; {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			outcome.Error = message(err)
			r.warn(fmt.Sprintf("the refresh of %s failed: %s", name, outcome.Error))
		case outcome.Paused:
			r.warn(name + " is paused, so its changes wait")
		}
		r.Result.Chain = append(r.Result.Chain, outcome)
	}
	r.Progress.Child = ""
	return nil
}

func message(err error) string {
	if application, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return application.Message()
	}
	return cause(err).Error()
}
