package faults

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/georefresh/georefresh/activities"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// byHand calls the steps one at a time on real databases, in whatever order a test likes.
type byHand struct {
	*fixture
	steps *activities.Activities
	env   *testsuite.TestActivityEnvironment
	ref   activities.Ref
}

// setupByHand is setup, with the baseline loaded.
func setupByHand(t *testing.T, s settings, rows int) *byHand {
	t.Helper()
	h := &byHand{fixture: setup(t, s, rows)}
	c, err := config.Load(h.ConfigFile)
	require.NoError(t, err)
	quiet := slog.New(slog.DiscardHandler)
	runtime, err := pipeline.Open(c, quiet)
	require.NoError(t, err)
	t.Cleanup(runtime.Close)

	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(quiet))
	h.steps, h.env = activities.New(runtime), suite.NewTestActivityEnvironment()
	h.env.RegisterActivity(h.steps)
	h.refresh()
	return h
}

func do[R any](h *byHand, step, input any) (result R) {
	h.T.Helper()
	value, err := h.env.ExecuteActivity(step, input)
	require.NoError(h.T, err)
	if value.HasValue() {
		require.NoError(h.T, value.Get(&result))
	}
	return result
}

// prepare begins a run, and returns the time that it catches up to.
func (h *byHand) prepare() time.Time {
	h.T.Helper()
	h.ref.Pipeline, h.ref.Run = "p", "by-hand"
	ready := do[activities.PrepareResult](h, h.steps.Prepare, activities.PrepareInput{Ref: h.ref})
	h.ref.UID = ready.UID
	return ready.Now
}

// detect begins a run, and returns its first change.
func (h *byHand) detect() int64 {
	h.T.Helper()
	until := h.prepare()
	next := do[activities.DetectResult](h, h.steps.Detect, activities.DetectInput{Ref: h.ref, Until: until})
	require.NotZero(h.T, next.Change)
	return next.Change
}

// read stages a change, and returns the batch key.
func (h *byHand) read(change int64) string {
	h.T.Helper()
	stage := do[activities.TransformResult](h, h.steps.Transform, activities.TransformInput{Ref: h.ref, Change: change})
	require.NotEmpty(h.T, stage.BatchKey)
	return stage.BatchKey
}

func (h *byHand) apply(key string) activities.ApplyResult {
	h.T.Helper()
	return do[activities.ApplyResult](h, h.steps.Apply, activities.ApplyInput{Ref: h.ref, BatchKey: key})
}

func (h *byHand) plan() activities.PlanInput {
	h.T.Helper()
	planned := do[activities.PlanBackfillResult](h, h.steps.PlanBackfill, activities.PlanBackfillInput{Ref: h.ref})
	return activities.PlanInput{Ref: h.ref, Plan: planned.Plan}
}

// ranges returns the changes of a plan that may be applied side by side now.
func (h *byHand) ranges(plan activities.PlanInput) []int64 {
	h.T.Helper()
	return do[activities.ListRangesResult](h, h.steps.ListRanges, plan).Changes
}

// drainQueue applies the keys that were put off, and leaves the capture alone.
func (h *byHand) drainQueue() {
	h.T.Helper()
	if next := do[activities.DetectResult](h, h.steps.Detect, activities.DetectInput{Ref: h.ref}); next.Change != 0 {
		h.apply(h.read(next.Change))
	}
}

func (h *byHand) backfill(plan activities.PlanInput) {
	h.T.Helper()
	for changes := h.ranges(plan); len(changes) > 0; changes = h.ranges(plan) {
		h.apply(h.read(changes[0]))
	}
	do[struct{}](h, h.steps.FinishBackfill, plan)
}

// refresh takes all the steps of a refresh, in their usual order.
func (h *byHand) refresh() {
	h.T.Helper()
	until := h.prepare()
	for range 100 {
		switch next := do[activities.DetectResult](h, h.steps.Detect, activities.DetectInput{Ref: h.ref, Until: until}); {
		case next.BaselineDue != "":
			h.backfill(h.plan())
		case next.Change != 0:
			h.apply(h.read(next.Change))
		case next.CaughtUp:
			do[activities.InvalidateResult](h, h.steps.Invalidate, activities.InvalidateInput{Ref: h.ref, Budget: time.Minute})
			do[activities.SmokeTestResult](h, h.steps.SmokeTest, activities.SmokeTestInput{Ref: h.ref})
			do[activities.PruneResult](h, h.steps.Prune, activities.PruneInput{Ref: h.ref})
			return
		}
	}
	require.Fail(h.T, "the refresh does not end")
}

// requireSettled requires that the target is right already, and that a refresh
// leaves it so and leaves no stage behind.
func (h *byHand) requireSettled() {
	h.T.Helper()
	h.requireConverged()
	h.refresh()
	h.requireSound()
	require.Zero(h.T, h.Int("SELECT count(*) FROM georefresh.stage_row"))
}
