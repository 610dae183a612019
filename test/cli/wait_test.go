package cli

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

func TestNoWorkerThoughTemporalStillListsOne(t *testing.T) {
	f := setup(t, 1)
	worker := f.SpawnWorker()
	f.Refresh(f.name)
	require.NoError(t, worker.Kill())

	id := rig.Unique("alone")
	require.Contains(t, f.fails(1, "refresh", f.name, "--workflow-id", id),
		"no worker is running on the task queue "+f.TaskQueue+"; start one with `georefresh worker`")
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_TERMINATED, f.workflowStatus(id))
	queue, err := f.Client.DescribeTaskQueue(t.Context(), f.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	require.NoError(t, err)
	require.NotEmpty(t, queue.GetPollers(), "the test is to show that a dead poller does not count")
}

func TestNoWorkerLeavesAJoinedRunAlone(t *testing.T) {
	f := setup(t, 1)
	in := workflows.RefreshInput{Pipeline: f.name}
	run := f.Start("", workflows.IncrementalRefresh, in)
	_, err := starter.New(f.Client, f.TaskQueue).Refresh(t.Context(), in, starter.Options{WorkflowID: f.endAtCleanup(run.GetID())})
	require.ErrorIs(t, err, starter.ErrNoWorker)
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, f.workflowStatus(run.GetID()))
}

func TestBusyWorkerIsNotAnAbsentOne(t *testing.T) {
	f := setupAlone(t, 1)
	text, err := os.ReadFile(f.ConfigFile)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(f.ConfigFile, append(text, "worker: {concurrency: 2}\n"...), 0o600))
	f.StartWorker()
	f.Refresh(f.name)
	release := f.blockApply()
	for range 2 {
		f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: f.name})
	}
	f.Eventually("both steps are stuck", func() bool {
		return f.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") == 2
	})

	waiting := f.spawn("refresh", f.name)
	waiting.awaitStderr(f.name + ": preparing") // without a terminal, the first line comes after 10 s
	release()
	require.NotContains(t, waiting.wait(0).Stderr, "no worker")
}

func TestInterruptThenJoin(t *testing.T) {
	f := loaded(t, 3)
	release := f.blockApply()
	id := rig.Unique("long")
	first := f.spawn("refresh", f.name, "--workflow-id", id)
	f.awaitBlocked()
	require.NoError(t, first.cmd.Process.Signal(os.Interrupt))
	require.Contains(t, first.wait(1).Stderr, "the run goes on; cancel it with `temporal workflow cancel --workflow-id "+id+"`")

	require.Contains(t, f.fails(1, "backfill", f.name, "--workflow-id", id), "in use by a run of IncrementalRefresh")
	s, o := starter.New(f.Client, f.TaskQueue), starter.Options{WorkflowID: id}
	_, err := s.Refresh(t.Context(), workflows.RefreshInput{Pipeline: "another"}, o)
	require.ErrorContains(t, err, "in use by a run of the pipeline "+f.name)
	_, err = starter.New(f.Client, rig.Unique("queue")).Refresh(t.Context(), workflows.RefreshInput{Pipeline: f.name}, o)
	require.ErrorContains(t, err, "in use by a run on the task queue "+f.TaskQueue)

	seen, results := make(chan starter.Progress, 1000), make(chan workflows.Result, 1)
	o.Progress = func(p starter.Progress) { seen <- p }
	go func() {
		result, _ := s.Refresh(t.Context(), workflows.RefreshInput{Pipeline: f.name}, o)
		results <- result
	}()
	require.Equal(t, id, (<-seen).WorkflowID)
	release()
	require.EqualValues(t, 1, (<-results).Updated, "the result is that of the run which was joined")
}

func TestRetriesAreExplainedAndACancelledRunFails(t *testing.T) {
	f := loaded(t, 3)
	f.breakSource()
	id := f.endAtCleanup(rig.Unique("retrying"))
	waiting := f.spawn("refresh", f.name, "--workflow-id", id)
	waiting.awaitStderr("failed to connect")
	require.NoError(t, f.Client.CancelWorkflow(t.Context(), id, ""))
	out := waiting.wait(1)
	require.Contains(t, out.Stderr, f.name+": retrying ")
	require.Contains(t, out.Stderr, "was cancelled")
	require.NotContains(t, out.Stderr, password)
	require.NotContains(t, out.Stderr, "\x1b")
}

func TestRetriesInABaselinesRangeAreSeen(t *testing.T) {
	f := setup(t, 3)
	f.Exec(`
		CREATE SCHEMA live;
		CREATE TABLE live.t (LIKE t INCLUDING ALL);
		CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full USING MESSAGE = 'no room'; END $$;
		CREATE TRIGGER full_disk BEFORE INSERT ON live.t FOR EACH ROW EXECUTE FUNCTION full_disk()`)
	f.StartWorker()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	var last starter.Progress
	_, err := starter.New(f.Client, f.TaskQueue).Refresh(ctx, workflows.RefreshInput{Pipeline: f.name}, starter.Options{
		WorkflowID: f.endAtCleanup(rig.Unique("baseline")),
		Progress: func(p starter.Progress) {
			if last = p; p.Trouble != "" && p.Total > 0 {
				cancel()
			}
		},
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Regexp(t, "^retrying LoadRanges: .*no room", last.Trouble)
	require.Equal(t, "reading key ranges", last.Step)
	require.EqualValues(t, 3, last.Total)
}

func TestWorkersThatGoInMidRun(t *testing.T) {
	f := setup(t, 3)
	worker := f.SpawnWorker()
	f.Refresh(f.name)
	release := f.blockApply()
	waiting := f.spawn("refresh", f.name)
	f.awaitBlocked()
	require.NoError(t, worker.Kill())
	release()

	waiting.awaitStderr("no worker answers on the task queue " + f.TaskQueue)
	f.StartWorker()
	require.Contains(t, waiting.wait(0).Stdout, "1 updated")
}

func TestErrorKeepsItsType(t *testing.T) {
	f := setup(t, 0)
	f.StartWorker()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := starter.New(f.Client, f.TaskQueue).Backfill(ctx, workflows.BackfillInput{Pipeline: "unknown"}, starter.Options{})
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	require.True(t, ok, err)
	require.Equal(t, workflows.ErrorPermanent, failure.Type())
	require.Equal(t, failure.Message(), err.Error())
}
