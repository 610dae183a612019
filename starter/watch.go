package starter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/georefresh/georefresh/workflows"
)

const (
	watchEvery = 500 * time.Millisecond
	// callTimeout outlasts the 2 s for which Temporal offers a query only to the
	// worker that had the run last.
	callTimeout = 3 * time.Second
	// patience is how long the workers may give no sign of life.
	patience = 5 * time.Second
)

// watcher follows one run.
//
// Temporal lists a poller for minutes after it has died, so being listed is no
// sign of life. Answering a query is, which a worker does even while all its
// steps are busy, and so is polling anew, which one does that works off a backlog.
type watcher struct {
	*Starter
	execution
	report func(Progress)

	latest   Progress
	attended bool      // a worker has been at this run
	lastSign time.Time // by this machine's clock
	lastPoll time.Time // by the server's
}

// watch reports progress until ctx ends. It returns true, sooner, if no worker comes.
func (w *watcher) watch(ctx context.Context) (unattended bool) {
	for w.lastSign = time.Now(); !w.attended || w.report != nil; {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(watchEvery):
		}
		trouble, err := w.look(ctx)
		switch {
		case ctx.Err() != nil:
			return false
		case err != nil:
			trouble, w.lastSign = "Temporal does not answer: "+err.Error(), time.Now()
		case time.Since(w.lastSign) < patience:
		case !w.attended:
			return true
		default:
			trouble = fmt.Sprintf("no worker answers on the task queue %s; the run goes on when one does (`georefresh worker`)", w.taskQueue)
		}
		if w.latest.Trouble = trouble; w.report != nil {
			w.report(w.latest)
		}
	}
	<-ctx.Done()
	return false
}

// look brings the watcher up to date, and returns what holds the run up.
func (w *watcher) look(ctx context.Context) (trouble string, err error) {
	if w.askProgress(ctx) {
		w.attended, w.lastSign = true, time.Now()
	} else if err := w.lookForWorkers(ctx); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return w.retrying(ctx, w.id)
}

// askProgress reports whether a worker answered.
func (w *watcher) askProgress(ctx context.Context) bool {
	progress, err := w.query(ctx, w.id)
	if err != nil {
		_, refused := errors.AsType[*serviceerror.QueryFailed](err)
		return refused
	}
	if progress.Child != "" {
		// A child that is starting or has just ended leaves the parent's words standing.
		if child, err := w.query(ctx, progress.Child); err == nil && child.Step != "" {
			progress.Step, progress.Done, progress.Total = child.Step, child.Done, child.Total
		}
	}
	w.latest.Progress = progress
	return true
}

func (w *watcher) query(ctx context.Context, id string) (progress workflows.Progress, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := w.client.QueryWorkflow(ctx, id, "", workflows.ProgressQuery)
	if err == nil {
		err = answer.Get(&progress)
	}
	return progress, err
}

// lookForWorkers looks for the signs of life that are left when a query goes unanswered.
func (w *watcher) lookForWorkers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	queue, err := w.client.DescribeTaskQueue(ctx, w.taskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return err
	}
	before := w.lastPoll
	for _, poller := range queue.GetPollers() {
		if at := poller.GetLastAccessTime().AsTime(); at.After(w.lastPoll) {
			w.lastPoll = at
		}
	}
	if !before.IsZero() && w.lastPoll.After(before) {
		w.lastSign = time.Now()
	}
	if w.attended || w.joined {
		return nil
	}

	run, err := w.client.DescribeWorkflow(ctx, w.id, w.runID)
	if err != nil {
		return err
	}
	// A run begins with two events: its start, and the offer of its first task.
	if run.RawResponse.GetWorkflowExecutionInfo().GetHistoryLength() > 2 {
		w.attended, w.lastSign = true, time.Now()
	}
	return nil
}
