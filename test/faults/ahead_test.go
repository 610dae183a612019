package faults

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/activities"
)

// These tests are of the change that is detected and staged while the one before it applies.

// after returns the change that follows a stage, or 0.
func (h *byHand) after(key string) int64 {
	h.T.Helper()
	return do[activities.DetectResult](h, h.steps.Detect, activities.DetectInput{Ref: h.ref, After: key}).Change
}

func (f *fixture) requireNothingStaged() {
	f.T.Helper()
	require.Zero(f.T, f.Int("SELECT count(*) FROM georefresh.stage_row"))
	require.Zero(f.T, f.Int("SELECT count(*) FROM georefresh.change WHERE after_stage IS NOT NULL"))
}

func TestChangeThatIsReadAheadCommitsOnlyInItsTurn(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		h := setupByHand(t, s, 35)
		h.rename(1, 35)
		first := h.read(h.detect())
		change := h.after(first)
		early, second := h.read(change), h.read(change)
		require.Zero(t, h.after(second), "only one is read ahead")
		require.Zero(t, h.apply(early), "it would skip the keys before it")

		require.EqualValues(t, 10, h.apply(first).Updated)
		third := h.read(h.after(second))
		require.EqualValues(t, 10, h.apply(second).Updated)
		require.EqualValues(t, 10, h.apply(third).Updated)
		last := h.read(h.after(third)) // which has been quicker than this Detect
		require.Zero(t, h.after(last), "the backlog ends there")
		require.EqualValues(t, 5, h.apply(last).Updated)
		h.requireSettled()
	})
}

func TestChangeThatIsReadAheadLosesWithTheOneBefore(t *testing.T) {
	h := setupByHand(t, settings{}, 25)
	for name, rival := range map[string]func(change int64){
		// It leaves the same version, and the same checkpoint, but has read the row 12 later.
		"another stage of that change": func(change int64) { h.apply(h.read(change)) },
		// It leaves the same version, short of where the first would have.
		"a shorter change": func(int64) {
			h.batch = 4
			h.Configure(h.yaml())
			require.EqualValues(t, 4, h.apply(h.read(h.detect())).Updated)
			h.batch = 10
			h.Configure(h.yaml())
		},
	} {
		t.Log(name)
		h.rename(1, 21)
		h.rename(12, 12) // its second turn is in the third change
		h.apply(h.read(h.detect()))
		change := h.detect()
		second := h.read(change)
		third := h.read(h.after(second))
		h.rename(12, 12)
		rival(change)

		require.Zero(t, h.apply(third))
		require.Zero(t, h.apply(second))
		h.requireNothingStaged()
		h.refresh()
		h.requireSettled()
	}
}

func TestNothingIsReadAheadOfADriftOrAGap(t *testing.T) {
	h := setupByHand(t, settings{}, 15)
	h.rename(1, 15)
	first := h.read(h.detect())
	h.Exec("ALTER TABLE t RENAME name TO label")
	require.Zero(t, h.after(first))
	h.Exec("ALTER TABLE t RENAME label TO name")
	require.NotZero(t, h.after(first))
	h.Exec("TRUNCATE t")
	require.Zero(t, h.after(first))
}

// behindAGate starts a run on a backlog of three batches, and returns once its first is being applied and its second is staged.
func behindAGate(t *testing.T, start func(*fixture) client.WorkflowRun) (*fixture, gate, client.WorkflowRun) {
	f := setup(t, settings{}, 30)
	f.startWorker("w")
	f.Refresh("p")
	f.rename(1, 30)
	g := f.shut(inApply, anyRow)
	run := start(f)
	g.await()
	f.Eventually("the next change is staged", func() bool { return f.Int("SELECT count(DISTINCT stage) FROM georefresh.stage_row") == 2 })
	return f, g, run
}

func TestFollowingRunReadsAhead(t *testing.T) {
	f, g, _ := behindAGate(t, func(f *fixture) client.WorkflowRun { return f.Follow("p") })
	g.open()
	f.Eventually("it has caught up", func() bool { return f.lastBatch() == 6 })
	f.requireConverged()
	f.requireAppliedOnce()
}

func TestRunThatFailsLeavesNothingReadAhead(t *testing.T) {
	f, g, run := behindAGate(t, (*fixture).startRefresh)
	f.Exec("CREATE OR REPLACE FUNCTION tile(shape geometry) RETURNS text LANGUAGE plpgsql AS 'BEGIN RAISE insufficient_privilege; END'")
	g.open()
	_, err := f.Wait(run)
	require.ErrorContains(t, err, "insufficient_privilege")
	f.requireNothingStaged()
}

func TestBatchIsPurgedWhileTheNextIsStuck(t *testing.T) {
	f := setup(t, settings{}, 20)
	f.startWorker("w")
	f.Refresh("p")
	f.rename(1, 20)
	g := f.shut(inTransform, 15)
	run := f.startRefresh()
	g.await()
	f.Eventually("the first batch is purged", func() bool { return f.Int("SELECT min(delivered) FROM georefresh.consumer") == 3 })
	g.open()
	require.Equal(t, counts{Batches: 2, Updated: 20}, countsOf(f.finish(run)))
	f.requireSound()
}

func TestShortRunsTakeFewActivities(t *testing.T) {
	f := setup(t, settings{}, 3)
	f.startWorker("w")
	f.Refresh("p")
	taken := func() (names []string) {
		run := f.startRefresh()
		f.finish(run)
		for _, event := range f.events(run, enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED) {
			names = append(names, event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName())
		}
		return names
	}
	f.rename(1, 1)
	require.Equal(t, []string{"Prepare", "Transform", "Apply", "CloseRun"}, taken())
	require.Equal(t, []string{"Prepare"}, taken(), "and the first has left no loose end")
	f.requireSound()
}

// In a rolling upgrade, a new worker takes the steps of a workflow that an old one runs.
func TestABackfillThatAsksForNoShortcutIsToldOfNone(t *testing.T) {
	h := setupByHand(t, settings{}, 3)
	h.prepare()
	planned := do[activities.PlanBackfillResult](h, h.steps.PlanBackfill, activities.PlanBackfillInput{Ref: h.ref})
	require.Nil(t, planned.Left)
	for _, combine := range []bool{false, true} {
		left := do[activities.ListRangesResult](h, h.steps.ListRanges, activities.PlanInput{Ref: h.ref, Plan: planned.Plan, Combine: combine})
		require.Equal(t, combine, left.All)
	}
}
