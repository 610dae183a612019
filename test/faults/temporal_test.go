package faults

import (
	"os/exec"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/testenv"
)

func (f *fixture) isRunning(run client.WorkflowRun) bool {
	f.T.Helper()
	return f.Status(run.GetID(), "") == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// events returns a run's events of one type.
func (f *fixture) events(run client.WorkflowRun, kind enums.EventType) (events []*history.HistoryEvent) {
	f.T.Helper()
	for _, event := range f.History(run.GetID(), run.GetRunID()) {
		if event.GetEventType() == kind {
			events = append(events, event)
		}
	}
	return events
}

// retried returns the names of a run's steps that took more than one attempt.
func (f *fixture) retried(run client.WorkflowRun) (steps []string) {
	f.T.Helper()
	names := map[int64]string{}
	for _, event := range f.events(run, enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED) {
		names[event.GetEventId()] = event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName()
	}
	for _, event := range f.events(run, enums.EVENT_TYPE_ACTIVITY_TASK_STARTED) {
		if started := event.GetActivityTaskStartedEventAttributes(); started.GetAttempt() > 1 {
			steps = append(steps, names[started.GetScheduledEventId()])
		}
	}
	return steps
}

// reset resets a run with the temporal command, and returns the run that takes its place.
func (f *fixture) reset(run client.WorkflowRun, to ...string) client.WorkflowRun {
	f.T.Helper()
	args := append([]string{
		"workflow", "reset", "--address", testenv.TemporalAddress(f.T), "--reason", "a test",
		"--workflow-id", run.GetID(), "--run-id", run.GetRunID(),
	}, to...)
	out, err := exec.CommandContext(f.T.Context(), testenv.TemporalCLI(f.T), args...).CombinedOutput()
	require.NoError(f.T, err, "%v: %s", to, out)
	next := f.Client.GetWorkflow(f.T.Context(), run.GetID(), "")
	require.NotEqual(f.T, run.GetRunID(), next.GetRunID())
	return next
}
