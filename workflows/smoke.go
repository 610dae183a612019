package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

const (
	// purgeRepeats is how often a stale cache is purged again before the run fails.
	purgeRepeats    = 3
	longestRateWait = 30 * time.Second
	// readBackKeys is how many keys are worth an activity to read them back.
	readBackKeys = 5000
)

// readBackMeanwhile reads back the rows of a long backlog beside its later batches, so that little is left for the end.
func (r *run) readBackMeanwhile(ctx workflow.Context, applied staged) {
	r.unread += applied.Keys
	if r.combines && r.unread >= readBackKeys && (r.readingBack == nil || r.readingBack.IsReady()) {
		r.awaitReadBack(ctx)
		r.unread, r.readingBack = 0, start(ctx, long, steps.SmokeTest, activities.SmokeTestInput{Ref: r.Ref, OnlyRows: true})
	}
}

// awaitReadBack keeps a failure for the run's end, since it stops no batch.
func (r *run) awaitReadBack(ctx workflow.Context) {
	if r.readingBack != nil {
		r.misread = cmp.Or(r.misread, r.readingBack.Get(ctx, nil))
	}
}

// smokeTest tests the batches and their tiles. For a stale tile, it repeats only the invalidation.
func (r *run) smokeTest(ctx workflow.Context) error {
	in := activities.SmokeTestInput{Ref: r.Ref}
	for repeat := 0; ; repeat++ {
		in.Last = repeat == purgeRepeats
		tested, err := take(ctx, &r.closed.Tested, long, steps.SmokeTest, in)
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
