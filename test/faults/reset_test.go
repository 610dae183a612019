package faults

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/workflows"
)

// resetEverywhere resets a finished run to each point of its history in turn.
// The source changes before each, so a step that is taken again has the chance to do harm.
func (f *fixture) resetEverywhere(run client.WorkflowRun) {
	f.T.Helper()
	for _, task := range f.events(run, enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED) {
		f.T.Logf("reset to event %d", task.GetEventId())
		f.rename(1, 3)
		f.finish(f.reset(run, "--event-id", fmt.Sprint(task.GetEventId())))
	}
	f.Refresh("p")
	f.requireSound()
}

func TestResetOfAFinishedRefresh(t *testing.T) {
	f := setup(t, settings{}, 5)
	f.startWorker("w")
	f.Refresh("p")
	f.rename(1, 5)
	run := f.startRefresh()
	f.finish(run)
	f.resetEverywhere(run)
}

func TestResetOfAFinishedRefreshWithABaseline(t *testing.T) {
	f := setup(t, settings{}, 5)
	f.startWorker("w")
	run := f.startRefresh()
	f.finish(run)
	f.resetEverywhere(run)
}

// toEitherEnd runs a test for a reset to a run's start, and for one to its last decision.
func toEitherEnd(t *testing.T, test func(t *testing.T, to string)) {
	t.Parallel()
	for _, to := range []string{"FirstWorkflowTask", "LastWorkflowTask"} {
		t.Run(to, func(t *testing.T) { test(t, to) })
	}
}

func TestResetOfARunningRefresh(t *testing.T) {
	toEitherEnd(t, func(t *testing.T, to string) {
		f := setup(t, settings{}, 30)
		f.startWorker("w")
		f.Refresh("p")
		f.rename(1, 30)

		g := f.shut(inApply, 15)
		run := f.startRefresh()
		g.await()
		run = f.reset(run, "--type", to)
		g.open()

		f.finish(run)
		require.EqualValues(t, 6, f.lastBatch())
		f.requireSound()
	})
}

func TestResetOfARunningRefreshWithABaseline(t *testing.T) {
	toEitherEnd(t, func(t *testing.T, to string) {
		f := setup(t, settings{}, 50)
		f.startWorker("w")
		g := f.shut(inApply, 25)
		run := f.startRefresh()
		g.await()
		run = f.reset(run, "--type", to)
		g.open()

		f.finish(run)
		require.EqualValues(t, 5, f.lastBatch())
		f.requireSound()
	})
}

func TestResetOfARunningBaseline(t *testing.T) {
	toEitherEnd(t, func(t *testing.T, to string) {
		f := setup(t, settings{}, 50)
		f.startWorker("w")
		g := f.shut(inApply, 25)
		run := f.startRefresh()
		g.await()
		baseline := workflows.HelperIDs("p", f.Text("SELECT uid FROM georefresh.pipeline"))[0]
		f.reset(f.Client.GetWorkflow(t.Context(), baseline, ""), "--type", to)
		g.open()

		f.finish(run)
		require.EqualValues(t, 5, f.lastBatch())
		f.requireSound()
	})
}
