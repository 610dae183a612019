package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/sqlc"
)

// retryShownFor is well over the longest backoff, and an attempt that waits for a lock or a connection.
const retryShownFor = 2 * time.Minute

// observe counts an attempt at a step, and keeps for `status` whether it is being
// retried. err is the attempt's outcome as Temporal gets it.
func (a *Activities) observe(ctx context.Context, name string, began time.Time, err error) {
	if a.runtime.Config().Pipelines[name] == nil { // anybody's input may name any pipeline
		return
	}
	info, counters := activity.GetInfo(ctx), a.runtime.Metrics.Of(name)
	step, isAlong := stepName(ctx)
	if info.TaskQueue != FollowQueue(a.runtime.Config().TaskQueue) { // those mostly wait, and time their own parts
		counters.Step(step, began)
	}
	failure, failed := errors.AsType[*temporal.ApplicationError](err)
	retried := failed && !failure.NonRetryable()
	if failed && failure.Type() == ErrorHeld {
		counters.Hold()
	} else if failed {
		counters.StepError(retried)
	}

	// The fault may well be that this database is down, and then the note can wait.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	switch q := sqlc.New(a.runtime.DB); {
	case retried && isAlong: // as an activity of its own, it begins again at the first attempt
	case retried:
		_ = q.NoteRetry(ctx, sqlc.NoteRetryParams{Name: name, Step: step, Attempts: info.Attempt, Message: failure.Message(), RecentFor: retryShownFor})
	case info.Attempt > 1:
		_ = q.ForgetRetry(ctx, name, step)
	}
}
