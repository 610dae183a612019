package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

const (
	// purgeRepeats is how often a stale cache is purged again before the run fails.
	purgeRepeats    = 3
	longestRateWait = 30 * time.Second
)

// smokeTest tests the batches and their tiles. For a stale tile, it repeats only the invalidation.
func (r *run) smokeTest(ctx workflow.Context) error {
	in := activities.SmokeTestInput{Ref: r.Ref}
	for repeat := 0; ; repeat++ {
		in.Last = repeat == purgeRepeats
		tested, err := call[activities.SmokeTestResult](ctx, long, steps.SmokeTest, in)
		if r.warn(tested.Warnings...); err != nil || !tested.Stale {
			return err
		}
		in.Purged, in.Rollup = tested.Purged, tested.Rollup
		if err := r.invalidate(ctx, tested.Suspects...); err != nil {
			return err
		}
		if r.Result.PurgesPending > 0 { // it waits for its rate
			if err := workflow.Sleep(ctx, min(r.purgeWait, longestRateWait)); err != nil {
				return err
			}
			if err := r.invalidate(ctx); err != nil {
				return err
			}
		}
		// A CDN takes a moment to spread a purge.
		if err := workflow.Sleep(ctx, time.Second<<repeat); err != nil {
			return err
		}
	}
}
