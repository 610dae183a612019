package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

const (
	// runBudget is how long a run waits for its caches.
	runBudget = 10 * time.Second
	// drainBudget is how long one attempt of drainPurges goes on.
	drainBudget = 10 * time.Minute
	// morePurges is the signal that tells drainPurges to look once more before it ends.
	morePurges = "more-purges"
)

// invalidateMeanwhile purges beside the batches, so that a long catch-up shows
// on the map as it goes. Whatever it fails to do is left to invalidate.
func (r *run) invalidateMeanwhile(ctx workflow.Context) {
	if r.invalidating == nil || r.invalidating.IsReady() {
		r.invalidating = start(ctx, ordinary, steps.Invalidate, activities.InvalidateInput{Ref: r.Ref, Budget: runBudget})
	}
}

// settle waits for the steps that run beside the batches.
func (r *run) settle(ctx workflow.Context) {
	if r.invalidating != nil {
		_ = r.invalidating.Get(ctx, nil)
	}
	r.awaitReadBack(ctx)
}

func (r *run) invalidation(stale ...string) activities.InvalidateInput {
	return activities.InvalidateInput{Ref: r.Ref, Budget: runBudget, Stale: stale, Count: !r.following}
}

// invalidate delivers what it can in a bounded time, and leaves the rest to
// drainPurges. The stale caches get again what they were given before.
func (r *run) invalidate(ctx workflow.Context, stale ...string) error {
	left, err := take(ctx, &r.closed.Invalidated, ordinary, steps.Invalidate, r.invalidation(stale...))
	r.purgeWait = left.Wait
	r.Result.CachePurgeCount, r.Result.PurgesPending = left.DirtyTiles, left.Pending
	r.warn(left.Failures...)
	if err == nil && left.Pending+left.Repurges == 0 || isRemoved(err) {
		return err
	}
	disconnected, _ := workflow.NewDisconnectedContext(ctx)
	return errors.Join(err, r.leavePurges(disconnected))
}

// leavePurges makes sure that drainPurges will see all that is pending now.
func (r *run) leavePurges(ctx workflow.Context) (err error) {
	for range 3 { // the one that is running may end between the two calls
		if err = leave(ctx, r.Ref, "purge", drainPurgesName); !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return err
		}
		if err = workflow.SignalExternalWorkflow(ctx, helperID("purge", r.Ref), "", morePurges, nil).Get(ctx, nil); err == nil {
			return nil
		}
	}
	return err
}

// drainPurges delivers a pipeline's purges until none is pending, however long
// a cache stays down, and also while the pipeline is paused.
func drainPurges(ctx workflow.Context, ref activities.Ref) error {
	more := workflow.GetSignalChannel(ctx, morePurges)
	for backoff := time.Second; !historyIsFull(ctx); backoff = min(2*backoff, time.Minute) {
		for more.ReceiveAsync(nil) { // this attempt answers them all
		}
		left, err := call[activities.InvalidateResult](ctx, ordinary, steps.Invalidate, activities.InvalidateInput{Ref: ref, Budget: drainBudget})
		if isRemoved(err) || err == nil && left.Pending+left.Repurges == 0 && more.Len() == 0 {
			return nil
		}
		if err == nil && len(left.Failures) == 0 { // nothing is wrong, it is only too early
			backoff = time.Second
		}
		if left.Followed { // this one is only there in case that ends without a word
			backoff = time.Minute
		}
		// A run's signal may be for another cache than the one that has asked for the wait.
		if _, err := workflow.AwaitWithTimeout(ctx, max(backoff, left.Wait), func() bool { return more.Len() > 0 }); err != nil {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, drainPurgesName, ref)
}

func isRemoved(err error) bool {
	application, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && application.Type() == activities.ErrorRemoved
}
