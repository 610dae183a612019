package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// state is what a run carries over a continue-as-new, or hands to its baseline.
type state struct {
	Ref      activities.Ref `json:"ref"`
	Began    time.Time      `json:"began,omitzero"`
	Until    time.Time      `json:"until,omitzero"` // what to catch up to, by the database's clock
	Result   Result         `json:"result,omitzero"`
	Progress Progress       `json:"progress,omitzero"`
	// LooseEnds is set once the closing steps have something to do.
	LooseEnds bool `json:"loose_ends,omitempty"`
	// Lost is by how many rows the layer shrank in a following run's last term.
	Lost int64 `json:"lost,omitempty"`
	// Downstream has the pipelines to refresh once the run has succeeded.
	Downstream []string `json:"downstream,omitempty"`

	// The rest belongs to a backfill.
	Plan         int64 `json:"plan,omitempty"`
	Backfilled   bool  `json:"backfilled,omitempty"`
	OnlyBaseline bool  `json:"only_baseline,omitempty"`
	ByFile       bool  `json:"by_file,omitempty"`
	// IsChild leaves the closing steps to the parent.
	IsChild bool `json:"is_child,omitempty"`
}

// run is a refresh or a backfill under way.
type run struct {
	state
	invalidating workflow.Future // the Invalidate that runs beside the batches, if any
	readingBack  workflow.Future // likewise, the SmokeTest of their rows
	misread      error           // what such a test has found
	unread       int             // the keys applied since it began
	purgeWait    time.Duration   // until a pending purge may be tried
	following    bool
	// aside is set for a run that does not ask the capture, so that its success ends no earlier failure.
	aside bool

	// combines is set once Detect has echoed the run's wish for it, which no history of an earlier
	// release has. The run then reads ahead, and takes its closing steps in one activity.
	combines bool
	// detected and closed are the steps that Prepare and CloseRun have taken along.
	detected *activities.Outcome[activities.DetectResult]
	closed   activities.CloseRunResult
}

// open returns a run with a state, which it starts if that is fresh.
func open(ctx workflow.Context, s *state, pipeline string, fresh bool) (*run, error) {
	r := &run{state: *s}
	r.Result.Pipeline, r.Progress.Pipeline = pipeline, pipeline
	err := workflow.SetQueryHandler(ctx, ProgressQuery, func() (Progress, error) { return r.Progress, nil })
	if err != nil || !fresh {
		return r, err
	}
	if pipeline == "" {
		return nil, temporal.NewNonRetryableApplicationError(`the input names no pipeline; give one, as in {"pipeline":"parcels"}`, ErrorPermanent, nil)
	}
	r.Began, r.Ref = workflow.Now(ctx), activities.Ref{Pipeline: pipeline, Run: workflow.GetInfo(ctx).OriginalRunID}
	return r, workflow.UpsertMemo(ctx, map[string]any{PipelineMemo: pipeline})
}

// begin takes up a run that continues, or else prepares the pipeline for a new one.
func begin(ctx workflow.Context, continued *state, prepare activities.PrepareInput) (*run, error) {
	r, err := open(ctx, cmp.Or(continued, &state{}), prepare.Pipeline, continued == nil)
	if err != nil || continued != nil {
		return r, err
	}
	prepare.Run = r.Ref.Run
	ready, err := r.prepare(ctx, prepare)
	r.Ref.UID, r.Until, r.LooseEnds, r.detected = ready.UID, ready.Now, ready.LooseEnds, ready.Detected
	r.Result.LastBatch, r.Result.Paused, r.ByFile = ready.LastBatch, ready.Paused, ready.ByFile
	r.Result.PartitionsDropped = int64(ready.Dropped)
	r.warn(ready.Warnings...)
	return r, cause(err)
}

// end runs the closing steps, and returns the run's outcome. failure is what
// stopped the batches, if anything: those that were applied are purged all the same,
// and a pipeline that keeps failing is still pruned.
func (r *run) end(ctx workflow.Context, failure error) (Result, error) {
	r.settle(ctx)
	switch {
	case !r.LooseEnds:
	case ctx.Err() != nil:
		disconnected, _ := workflow.NewDisconnectedContext(ctx)
		failure = errors.Join(ctx.Err(), r.leavePurges(disconnected))
	case failure != nil:
		// The first fault is the one to report.
		_ = r.invalidate(ctx)
		_, _ = call[activities.PruneResult](ctx, long, steps.Prune, activities.PruneInput{Ref: r.Ref})
	default:
		failure = r.close(ctx)
	}
	if failure == nil {
		failure = r.refreshDownstream(ctx)
	}
	if failure != nil {
		return Result{}, cause(failure)
	}
	r.Result.ProcessingDurationMS = workflow.Now(ctx).Sub(r.Began).Milliseconds()
	r.report(ctx, "done")
	return r.Result, nil
}

// close takes every closing step, and returns the first error among them.
func (r *run) close(ctx workflow.Context) error {
	r.report(ctx, "purging tiles and smoke-testing")
	if r.combines { // whatever it has not done, for any reason, is done below
		in := activities.CloseRunInput{InvalidateInput: r.invalidation(), Succeeded: r.succeeds(r.misread)}
		r.closed, _ = call[activities.CloseRunResult](ctx, long, steps.CloseRun, in)
	}
	// Side by side, so that a reindex never delays fresh tiles.
	var reindexing workflow.Future
	if !r.closed.Compact {
		reindexing = start(ctx, ordinary, steps.Reindex, activities.ReindexInput{Ref: r.Ref})
	}
	invalidateErr := r.invalidate(ctx)
	reindexErr := r.afterReindex(ctx, reindexing)
	return r.prune(ctx, errors.Join(r.smokeTest(ctx), r.misread, invalidateErr, reindexErr))
}

// prune is the last of the closing steps. failure is what the others have met.
func (r *run) prune(ctx workflow.Context, failure error) error {
	pruned, err := take(ctx, &r.closed.Pruned, long, steps.Prune, activities.PruneInput{Ref: r.Ref, Succeeded: r.succeeds(failure)})
	r.Result.LastBatch = max(r.Result.LastBatch, pruned.LastBatch)
	return errors.Join(failure, err)
}

// succeeds reports whether the run ends an earlier run's failure.
func (r *run) succeeds(failure error) bool { return failure == nil && !r.Result.Paused && !r.aside }

// A history of this many events is continued as new, long before Temporal would ask for it.
const maxHistory = 1000

var errHistoryFull = errors.New("the history is full")

func historyIsFull(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > maxHistory || info.GetContinueAsNewSuggested()
}

// handOver returns the state to continue with, once nothing is in flight.
func (r *run) handOver(ctx workflow.Context) *state {
	r.settle(ctx)
	return &r.state
}

// add counts a batch, if Apply has made one.
func (r *run) add(applied activities.ApplyResult) { r.addSum(applied, min(applied.Batch, 1)) }

func (r *run) addSum(applied activities.ApplyResult, batches int64) {
	r.LooseEnds = true
	r.warn(applied.Warnings...)
	r.Result.merge(Result{
		Batches: batches, LastBatch: applied.Batch, Paused: applied.Paused,
		Inserted: applied.Inserted, Updated: applied.Updated, Deleted: applied.Deleted, Unchanged: applied.Unchanged,
		Clean: applied.Clean, Repaired: applied.Repaired, Snapped: applied.Snapped, RowsFailed: applied.Quarantined, Shed: applied.Shed,
		RowsLate: applied.Late, RowsPastKeep: applied.PastKeep,
	})
}

func (r *Result) merge(more Result) {
	r.Batches += more.Batches
	r.LastBatch = max(r.LastBatch, more.LastBatch)
	r.Inserted += more.Inserted
	r.Updated += more.Updated
	r.Deleted += more.Deleted
	r.Unchanged += more.Unchanged
	r.Clean += more.Clean
	r.Repaired += more.Repaired
	r.Snapped += more.Snapped
	r.RowsFailed += more.RowsFailed
	r.Shed += more.Shed
	r.RowsLate += more.RowsLate
	r.RowsPastKeep += more.RowsPastKeep
	r.RowsProcessed = r.Inserted + r.Updated + r.Deleted + r.Unchanged
	r.Paused = r.Paused || more.Paused
}

// maxWarnings bounds what a run without end carries along.
const maxWarnings = 100

func (r *run) warn(warnings ...string) {
	for _, w := range warnings {
		if !slices.Contains(r.Result.Warnings, w) && len(r.Result.Warnings) < maxWarnings {
			r.Result.Warnings = append(r.Result.Warnings, w)
		}
	}
}

// report shows the run's progress in the Temporal UI. It adds nothing to the history.
func (r *run) report(ctx workflow.Context, step string) {
	r.Progress.Step = step
	details := fmt.Sprintf("Pipeline `%s`: %s.", r.Progress.Pipeline, step)
	if r.Progress.Total > 0 {
		details += fmt.Sprintf(" Keys: %d of about %d. Batches: %d.", r.Progress.Done, r.Progress.Total, r.Result.Batches)
	}
	workflow.SetCurrentDetails(ctx, details)
}
