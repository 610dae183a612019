// Package activities is the steps that the workflows put in order, one thin file
// for each. Every step is safe to repeat, and to run twice at once.
//
// Their inputs and results carry references and counts, never rows or secrets.
// Programs should start the workflows; these types may grow with any release.
package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/semaphore"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/invalidate"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/sqlc"
)

// Activities holds what the steps depend on.
type Activities struct {
	runtime     *pipeline.Runtime
	invalidator invalidate.Invalidator
	warned      sync.Map // the definitions whose risks have been logged
	// rounds bounds the changes that following runs work on at once, as the worker bounds the other steps.
	rounds *semaphore.Weighted
	// slots is how many of those other steps run at once, which shares divides among the pipelines.
	slots  int
	shares shares
}

// New returns the steps of one worker.
func New(runtime *pipeline.Runtime) *Activities {
	slots := runtime.Config().Worker.Concurrency
	return &Activities{runtime: runtime, rounds: semaphore.NewWeighted(int64(slots)), slots: slots, shares: shares{running: map[stepKind]int{}}}
}

// Ref names the pipeline that a step works on, and the run that it works for.
type Ref struct {
	Pipeline string `json:"pipeline"`
	// UID tells the pipeline from one of the same name that was removed. Prepare finds it out.
	UID string `json:"uid,omitempty"`
	// Run is the same across a run's children and continuations.
	Run string `json:"run"`
}

// The types of the errors that end a run.
const (
	ErrorHeld      = "Held"
	ErrorRemoved   = "Removed"
	ErrorPermanent = "Permanent"
)

const heartbeatEvery = 2 * time.Second

// guard runs a step's work, and sorts its error for Temporal.
//
// The heartbeat says only that the worker lives, so that a killed one's step
// moves on quickly. A statement that hangs is ended by its transaction's lock
// timeout, or at last by the step's own, which the heartbeat does not extend.
func guard[R any](ctx context.Context, a *Activities, name string, work func() (R, error)) (result R, err error) {
	leave, err := a.takeShare(ctx, name)
	if err != nil {
		return result, err
	}
	defer leave()
	defer func(began time.Time) { a.observe(ctx, name, began, err) }(time.Now())
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(heartbeatEvery):
				activity.RecordHeartbeat(ctx)
			}
		}
	}()

	result, err = work()
	if fault.IsPermanent(err) {
		err = a.runtime.GiveWay(ctx, name, fault.Explain(err))
	}
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, ctx.Err()
	case !fault.IsPermanent(err):
		return result, temporal.NewApplicationError(secret.Scrub(err.Error()), "")
	}
	kind, message := ErrorPermanent, secret.Scrub(fault.Explain(err).Error())
	if _, held := errors.AsType[*apply.HeldError](err); held {
		kind = ErrorHeld
	} else if errors.Is(err, pipeline.ErrNoState) {
		kind = ErrorRemoved
	} else if !isPremature(err) {
		_ = sqlc.New(a.runtime.DB).SetFailure(ctx, message, name) // for status; the run reports it either way
	}
	return result, temporal.NewNonRetryableApplicationError(message, kind, nil)
}

// step is guard for work on a pipeline that has been prepared.
func step[R any](ctx context.Context, a *Activities, ref Ref, work func(*pipeline.Pipeline) (R, error)) (R, error) {
	return guard(ctx, a, ref.Pipeline, func() (result R, err error) {
		defer func() { err = a.runtime.RemovedOr(ctx, ref.Pipeline, ref.UID, err) }()
		p, err := a.runtime.Load(ctx, ref.Pipeline, ref.UID)
		if err != nil {
			return result, err
		}
		return work(p)
	})
}

// abandon drops a change if the work on it has failed for good, and returns that error.
func abandon(ctx context.Context, p *pipeline.Pipeline, change int64, err error) error {
	if fault.IsPermanent(err) {
		_ = backlog.Abandon(ctx, p, change) // or else retention does
	}
	return err
}

func (r Ref) run(ctx context.Context) pipeline.Run {
	return pipeline.Run{WorkflowID: activity.GetInfo(ctx).WorkflowExecution.ID, ID: r.Run}
}
