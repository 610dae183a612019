package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// RefreshInput is the input of [IncrementalRefresh].
type RefreshInput struct {
	Pipeline string `json:"pipeline"`
	// Follow keeps the run going: it applies each change as it comes, until it is cancelled or fails.
	Follow bool `json:"follow,omitempty"`
	// Only leaves out the pipelines that feed this one, and those that it feeds.
	Only bool `json:"only,omitempty"`
	// Definition is the hash of the definition that the caller's configuration has.
	// While the pipeline has that one, no worker's file replaces it as this run begins.
	Definition string `json:"definition,omitempty"`
	// Continued is for the workflow's own use.
	Continued *state `json:"continued,omitempty"`
}

// IncrementalRefresh brings a pipeline's target up to where its source was when
// the run began, purges the tiles that changed, and checks what it wrote.
func IncrementalRefresh(ctx workflow.Context, in RefreshInput) (Result, error) {
	r, err := begin(ctx, in.Continued, activities.PrepareInput{
		Ref: activities.Ref{Pipeline: in.Pipeline}, Definition: in.Definition, Chain: chainOf(ctx, in), Detect: !in.Follow,
	})
	if err != nil {
		return Result{}, err
	}
	if in.Follow {
		err = r.follow(ctx)
	} else {
		err = r.catchUp(ctx)
	}
	if errors.Is(err, errHistoryFull) {
		in.Continued = r.handOver(ctx)
		return Result{}, workflow.NewContinueAsNewError(ctx, IncrementalRefresh, in)
	}
	return r.end(ctx, err)
}

// catchUp applies batches until the checkpoint has reached the run's goal.
func (r *run) catchUp(ctx workflow.Context) error {
	for waits := 0; !r.Result.Paused; {
		if historyIsFull(ctx) {
			return errHistoryFull
		}
		r.report(ctx, "detecting changes")
		next, err := take(ctx, &r.detected, ordinary, steps.Detect, activities.DetectInput{Ref: r.Ref, Until: r.Until, Combine: !r.following})
		if err != nil {
			return err
		}
		r.Result.LastBatch = max(r.Result.LastBatch, next.LastBatch)
		r.Result.Paused, r.combines = next.Paused, next.Combine

		switch {
		case next.CaughtUp:
			return nil
		case next.BaselineDue != "":
			if err = r.baseline(ctx, next.BaselineDue); temporal.IsWorkflowExecutionAlreadyStartedError(err) {
				waits++
				err = r.awaitBaseline(ctx, waits)
			}
			if err != nil {
				return err
			}
		case next.Change != 0:
			if caughtUp, err := r.applyChanges(ctx, next); err != nil || caughtUp {
				return err
			}
		}
	}
	return nil
}

// baseline reads the whole source, in a child whose fixed ID keeps two runs from both doing so.
func (r *run) baseline(ctx workflow.Context, reason string) error {
	id := helperID("baseline", r.Ref)
	r.Progress.Child = id
	r.report(ctx, "reading the whole source")

	var loaded Result
	in := BackfillInput{Pipeline: r.Ref.Pipeline, Continued: &state{Ref: r.Ref, OnlyBaseline: true, IsChild: true}}
	if err := workflow.ExecuteChildWorkflow(asChild(ctx, r.Ref, id, "baseline"), Backfill, in).Get(ctx, &loaded); err != nil {
		r.LooseEnds = r.LooseEnds || !temporal.IsWorkflowExecutionAlreadyStartedError(err)
		return err
	}
	if r.Result.LastBatch > 0 {
		r.warn("the whole source was read, because " + reason)
	}
	r.Progress.Child, r.LooseEnds = "", true
	r.Result.merge(loaded)
	r.warn(loaded.Warnings...)
	return nil
}

// awaitBaseline gives another run's baseline a little more time with each wait.
func (r *run) awaitBaseline(ctx workflow.Context, waits int) error {
	r.report(ctx, "waiting for another run's baseline")
	err := workflow.Sleep(ctx, min(time.Duration(waits)*500*time.Millisecond, 10*time.Second))
	r.Progress.Child = ""
	return err
}
