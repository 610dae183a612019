package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

// A short step costs more in Temporal than in the database, so an activity may take others along.
// It tries each once. One that meets a passing fault is left to the workflow, which
// starts it as an activity of its own, to be retried and shown under its own name.

// Outcome is how a step has ended that was taken along. It is nil for one that is left to the workflow.
type Outcome[R any] struct {
	Result R `json:"result,omitzero"`
	// Error and ErrorType are those of a fault that ends the run.
	Error     string `json:"error,omitempty"`
	ErrorType string `json:"error_type,omitempty"`
}

// Get returns what the step would have as an activity.
func (o *Outcome[R]) Get() (R, error) {
	if o.ErrorType != "" {
		return o.Result, temporal.NewNonRetryableApplicationError(o.Error, o.ErrorType, nil)
	}
	return o.Result, nil
}

func (o *Outcome[R]) succeeded() bool { return o != nil && o.ErrorType == "" }

// alongTimeout stands in for the step's own timeout, which ends a statement that hangs.
const alongTimeout = 30 * time.Minute

type alongKey struct{}

// along takes the step of that name within another's activity.
func along[I, R any](ctx context.Context, name string, step func(context.Context, I) (R, error), in I) *Outcome[R] {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, alongKey{}, name), alongTimeout)
	defer cancel()
	result, err := step(ctx, in)
	if err == nil {
		return &Outcome[R]{Result: result}
	}
	if failure, is := errors.AsType[*temporal.ApplicationError](err); is && failure.NonRetryable() {
		return &Outcome[R]{Error: failure.Message(), ErrorType: failure.Type()}
	}
	return nil
}

// stepName names the step that ctx belongs to, and reports whether it is taken along.
func stepName(ctx context.Context) (name string, isAlong bool) {
	if name, isAlong = ctx.Value(alongKey{}).(string); !isAlong {
		name = activity.GetInfo(ctx).ActivityType.Name
	}
	return name, isAlong
}
