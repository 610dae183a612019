package starter

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"go.temporal.io/sdk/temporal"
)

// run starts a job and waits for it. The result comes by a long poll, and the
// watching goes on beside that, so it adds nothing to a run's time.
func run[R any](ctx context.Context, s *Starter, j job, o Options) (result R, err error) {
	e, err := s.start(ctx, j, o.WorkflowID)
	if err != nil {
		return result, err
	}

	watching, stop := context.WithCancel(ctx)
	w := &watcher{Starter: s, execution: e, report: o.Progress}
	w.latest.Pipeline, w.latest.WorkflowID, w.latest.Step = j.Pipeline, e.id, "starting"
	var unattended bool
	var wg sync.WaitGroup
	wg.Go(func() {
		defer stop()
		unattended = w.watch(watching)
	})
	err = s.client.GetWorkflow(watching, e.id, e.runID).Get(watching, &result)
	stop()
	wg.Wait()

	switch {
	case err == nil:
		return result, nil
	case unattended:
		return result, s.giveUp(context.WithoutCancel(ctx), e)
	case ctx.Err() != nil:
		return result, &runError{"stopped waiting, but the run goes on; " + e.howToCancel(), ctx.Err()}
	}
	return result, e.explain(err)
}

// giveUp ends a run that no worker has taken, so that it does not run by
// surprise when one comes. A run that was joined is somebody else's to end.
func (s *Starter) giveUp(ctx context.Context, e execution) error {
	absent := fmt.Errorf("%w on the task queue %s; start one with `georefresh worker`", ErrNoWorker, s.taskQueue)
	if e.joined {
		return fmt.Errorf("%w (the run %s was started earlier, and goes on then)", absent, e.id)
	}
	if err := s.terminate(ctx, e.id, e.runID, "no worker was running"); err != nil {
		return fmt.Errorf("%w (the run could not be ended: %w; %s)", absent, err, e.howToCancel())
	}
	return absent
}

// runError says in plain words why a wait ended, and keeps Temporal's error reachable.
type runError struct {
	message string
	cause   error
}

func (e *runError) Error() string { return e.message }
func (e *runError) Unwrap() error { return e.cause }

func (e execution) explain(err error) error {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return &runError{failure.Message(), err}
	}
	ended, ok := errors.AsType[*temporal.WorkflowExecutionError](err)
	switch {
	case !ok:
		return fmt.Errorf("lost sight of the run %s, which may be going on: %w", e.id, err)
	case temporal.IsCanceledError(err):
		return &runError{fmt.Sprintf("the run %s was cancelled; the batches that it applied stay", e.id), err}
	case temporal.IsTerminatedError(err):
		return &runError{fmt.Sprintf("the run %s was terminated; the batches that it applied stay", e.id), err}
	}
	return &runError{fmt.Sprintf("the run %s failed: %v", e.id, ended.Unwrap()), err}
}

var shellWord = regexp.MustCompile(`^[\w./:-]+$`)

func (e execution) howToCancel() string {
	id := e.id
	if !shellWord.MatchString(id) {
		id = "'" + strings.ReplaceAll(id, "'", `'\''`) + "'"
	}
	return "cancel it with `temporal workflow cancel --workflow-id " + id + "`"
}
