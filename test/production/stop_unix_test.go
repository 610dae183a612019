//go:build unix

package production

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// blockApply makes a change whose Apply waits until the transaction ends.
func blockApply(r *rig.Rig, start func()) pgx.Tx {
	r.T.Helper()
	blocker := r.Begin()
	_, err := blocker.Exec(r.T.Context(), "SELECT FROM live.t FOR UPDATE")
	require.NoError(r.T, err)
	r.Exec("UPDATE t SET name = 'second'")
	start()
	r.Eventually("Apply waits", func() bool {
		return r.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'") > 0
	})
	return blocker
}

// failures returns why a run's steps were retried, also of those that are under way.
func failures(r *rig.Rig, run client.WorkflowRun) (messages []string) {
	r.T.Helper()
	described, err := r.Client.DescribeWorkflow(r.T.Context(), run.GetID(), "")
	require.NoError(r.T, err)
	for _, step := range described.RawResponse.GetPendingActivities() {
		messages = append(messages, step.GetLastFailure().GetMessage())
	}
	for _, event := range r.History(run.GetID(), "") {
		messages = append(messages, event.GetActivityTaskStartedEventAttributes().GetLastFailure().GetMessage())
	}
	return slices.DeleteFunc(messages, func(m string) bool { return m == "" })
}

func TestAStepFinishesWithinTheGrace(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	createTable(r.DB, "t", 5)
	configure(r, plain, "worker: {grace: 5m, listen: '127.0.0.1:0'}")
	worker := r.SpawnWorker()
	url := workerURL(r)
	awaitReady(r, url, http.StatusOK)
	r.Refresh("p")

	var run client.WorkflowRun
	blocker := blockApply(r, func() { run = r.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"}) })
	require.NoError(t, worker.Signal(syscall.SIGTERM))
	require.Contains(t, awaitReady(r, url, http.StatusServiceUnavailable), "stopping")
	status, _ := get(t, url+"/healthz")
	require.Equal(t, http.StatusOK, status)

	require.NoError(t, blocker.Rollback(t.Context()))
	awaitName(r, "live.t", "second", 5)
	r.Eventually("the worker exits", func() bool { return worker.Signal(syscall.Signal(0)) != nil })
	r.StartWorker()
	result, err := r.Wait(run)
	require.NoError(t, err)
	require.EqualValues(t, 5, result.Updated)
	require.Empty(t, failures(r, run))
}

func TestAFollowersStepIsHandedBackAfterTheGrace(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	createTable(r.DB, "t", 5)
	configure(r, plain, "worker: {grace: 100ms}")
	worker := r.SpawnWorker()
	run := r.Follow("p")
	blocker := blockApply(r, func() {})

	require.NoError(t, worker.Signal(syscall.SIGTERM))
	r.Eventually("the worker exits", func() bool { return worker.Signal(syscall.Signal(0)) != nil })
	// Temporal has heard of it already, and so waits for no heartbeat.
	require.Equal(t, []string{"its worker has stopped, and handed the step back"}, slices.Compact(failures(r, run)))

	require.NoError(t, blocker.Rollback(t.Context()))
	r.StartWorker()
	awaitName(r, "live.t", "second", 5)
	require.EqualValues(t, 5, r.Int("SELECT sum(updated) FROM georefresh.batch"))
}
