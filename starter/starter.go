// Package starter starts, schedules and watches georefresh's workflows.
//
//	s := starter.New(temporalClient, "georefresh")
//	result, err := s.Refresh(ctx, workflows.RefreshInput{Pipeline: "parcels"}, starter.Options{})
package starter

import (
	"context"
	"errors"

	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/workflows"
)

// The names under which a worker registers the workflows.
const (
	refreshType  = "IncrementalRefresh"
	backfillType = "Backfill"
	verifyType   = "Verify"
	maintainType = "Maintain"
)

// ErrNoWorker says that no worker came for a run.
var ErrNoWorker = errors.New("no worker is running")

// Starter works with one task queue. It is safe for concurrent use.
type Starter struct {
	client    client.Client
	taskQueue string
}

// New returns a starter. The client stays the caller's to close.
func New(c client.Client, taskQueue string) *Starter {
	return &Starter{client: c, taskQueue: taskQueue}
}

// Options are the optional settings of one run.
type Options struct {
	// WorkflowID defaults to a new one. If a run of the same job has this ID
	// now, that run is waited for. The ID of a finished run can be used again.
	WorkflowID string
	// Progress is called about twice a second, one call at a time, and never
	// after the wait has ended. A short run ends before the first call.
	Progress func(Progress)
}

// Progress is how far a run has come, and what holds it up.
type Progress struct {
	workflows.Progress
	WorkflowID string
	// Trouble is empty while all is well. Otherwise it says that a step is being
	// retried and why, or that the workers or Temporal do not answer.
	Trouble string
}

// Refresh runs [workflows.IncrementalRefresh], and waits for its result.
//
// The error of a run that fails gives the cause and the remedy, and wraps a
// temporal.ApplicationError with a type such as [workflows.ErrorHeld]. If no
// worker comes within a few seconds, the error is [ErrNoWorker], and a run that
// this call started is ended. If ctx ends, the run goes on.
func (s *Starter) Refresh(ctx context.Context, in workflows.RefreshInput, o Options) (workflows.Result, error) {
	return run[workflows.Result](ctx, s, job{name: "refresh", workflowType: refreshType, input: in, scope: scope{Pipeline: in.Pipeline, Follow: in.Follow}}, o)
}

// Backfill is [Starter.Refresh] for [workflows.Backfill].
func (s *Starter) Backfill(ctx context.Context, in workflows.BackfillInput, o Options) (workflows.Result, error) {
	covers := scope{Pipeline: in.Pipeline, Where: in.Where, BBox: in.BBox}
	return run[workflows.Result](ctx, s, job{name: "backfill", workflowType: backfillType, input: in, scope: covers}, o)
}
