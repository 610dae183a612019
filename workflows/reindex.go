package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// afterReindex waits for a run's own Reindex, if it has one, and leaves what is left of it to finishReindex.
func (r *run) afterReindex(ctx workflow.Context, reindexing workflow.Future) error {
	if reindexing == nil {
		return nil
	}
	var done activities.ReindexResult
	if err := reindexing.Get(ctx, &done); err != nil || !done.Unfinished {
		return err
	}
	if err := leave(ctx, r.Ref, "reindex", finishReindexName); !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return err
	}
	return nil
}

// finishReindex rebuilds the indexes that a run has no time for. If an old
// transaction stays in its way, it gives up, and a later run starts it again.
func finishReindex(ctx workflow.Context, ref activities.Ref) (done activities.ReindexResult, err error) {
	const attempts = 8
	for attempt := 1; ; attempt++ {
		done, err = call[activities.ReindexResult](ctx, long, steps.Reindex, activities.ReindexInput{Ref: ref, Patient: true})
		if err != nil || !done.Unfinished || attempt == attempts {
			return done, cause(err)
		}
		if err := workflow.Sleep(ctx, time.Second<<attempt); err != nil {
			return done, err
		}
	}
}
