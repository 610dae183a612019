package workflows

import (
	"cmp"
	"errors"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

const (
	// followTerm is how long one Follow goes on, and so how often the upkeep is done.
	followTerm = time.Minute
	// purgeTerm leaves the slowest purge ample time.
	purgeTerm = 10 * time.Minute
)

// follow applies changes as they come, until the run is cancelled or fails.
// The purges and the upkeep go on beside that, and never make it wait.
func (r *run) follow(ctx workflow.Context) error {
	r.LooseEnds, r.following = true, true
	ctx, stop := workflow.WithCancel(ctx)
	var failure error
	fail := func(err error) {
		if failure == nil && err != nil {
			failure = err
			stop()
		}
	}
	workflow.Go(ctx, func(ctx workflow.Context) { fail(r.keepPurging(ctx)) })

	busy := false // with the upkeep
	for failure == nil {
		// Continuing as new cancels nothing, so KeepPurging goes on until the next run's takes over.
		switch err := r.followOnce(ctx); {
		case errors.Is(err, errHistoryFull), err == nil && !busy && historyIsFull(ctx):
			return cmp.Or(failure, errHistoryFull)
		case err != nil:
			fail(err)
		case !busy:
			busy = true
			workflow.Go(ctx, func(ctx workflow.Context) {
				fail(r.upkeep(ctx))
				busy = false
			})
		}
	}
	return failure
}

// followOnce follows for one term, and reads the whole source if that has fallen due.
func (r *run) followOnce(ctx workflow.Context) error {
	r.report(ctx, "following")
	in := activities.FollowInput{TermInput: activities.TermInput{Ref: r.Ref, Term: followTerm}, Lost: r.Lost}
	term, err := call[activities.FollowResult](onFollowQueue(ctx), ordinary, steps.Follow, in)
	r.Lost = term.Lost
	r.addSum(term.Applied, term.Batches)
	r.Progress.Done, r.Progress.Total, r.Result.Paused = 0, 0, false
	if err != nil || !term.BaselineDue {
		return err
	}
	return r.catchUp(ctx)
}

// keepPurging ends only with an error.
func (r *run) keepPurging(ctx workflow.Context) (err error) {
	for ctx = onFollowQueue(ctx); err == nil; {
		err = start(ctx, ordinary, steps.KeepPurging, activities.TermInput{Ref: r.Ref, Term: purgeTerm}).Get(ctx, nil)
	}
	return err
}

// upkeep is what an ordinary run does before and after its batches.
func (r *run) upkeep(ctx workflow.Context) error {
	ready, err := call[activities.PrepareResult](ctx, long, steps.Prepare, activities.PrepareInput{Ref: r.Ref})
	if err != nil || !ready.LooseEnds {
		return err
	}
	reindexErr := r.afterReindex(ctx, start(ctx, ordinary, steps.Reindex, activities.ReindexInput{Ref: r.Ref}))
	return r.prune(ctx, errors.Join(r.smokeTest(ctx), reindexErr))
}

func onFollowQueue(ctx workflow.Context) workflow.Context {
	return workflow.WithTaskQueue(ctx, activities.FollowQueue(workflow.GetInfo(ctx).TaskQueueName))
}
