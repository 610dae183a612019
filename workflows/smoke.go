package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// purgeRepeats is how often a stale cache is purged again before the run fails.
const purgeRepeats = 3

// smokeTest tests the batches and their tiles. For a stale tile, it repeats only the invalidation.
func (r *run) smokeTest(ctx workflow.Context) error {
	for repeat := 0; ; repeat++ {
		tested, err := call[activities.SmokeTestResult](ctx, long, steps.SmokeTest, activities.SmokeTestInput{Ref: r.Ref, Last: repeat == purgeRepeats})
		if r.warn(tested.Warnings...); err != nil || len(tested.Stale) == 0 {
			return err
		}
		if err := r.invalidate(ctx, tested.Stale...); err != nil {
			return err
		}
		// A CDN takes a moment to spread a purge.
		if err := workflow.Sleep(ctx, time.Second<<repeat); err != nil {
			return err
		}
	}
}
