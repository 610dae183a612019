package follow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/workflows"
)

func TestAFollowerAppliesEachCommit(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{"trigger": byTrigger, "watermark": byWatermark} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, source, "batch: {rows: 4}")
			run := f.Follow(f.name)

			// A transaction that stays open holds back no other, and is not lost.
			open := f.Begin()
			_, err := open.Exec(t.Context(), "UPDATE t SET name = 'late', updated_at = now() WHERE id = 10")
			require.NoError(t, err)
			for i := range 5 {
				f.rename(1+i, "new")
				f.converge()
			}
			require.NoError(t, open.Commit(t.Context()))
			f.converge()

			f.Exec("UPDATE t SET name = 'several batches', updated_at = now()")
			f.converge()
			f.Eventually("every batch has its tiles", func() bool { return f.Int("SELECT count(*) FROM georefresh.outbox WHERE tiles IS NULL") == 0 })
			f.requireRunning(run)
		})
	}
}

func TestAFollowerSurvivesItsWorkersAndItsConnections(t *testing.T) {
	f := setup(t, byTrigger)
	run := f.Follow(f.name)

	f.stopWorker()
	f.rename(1, "while no worker ran")
	doomed := f.SpawnWorker()
	f.converge()

	require.NoError(t, doomed.Kill())
	f.rename(2, "after a kill")
	f.StartWorker()
	f.converge()

	f.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'georefresh'")
	f.rename(3, "after a lost connection")
	f.converge()
	f.requireRunning(run)
}

func TestAFollowerTakesUpEditsPausesAndTruncates(t *testing.T) {
	f := setup(t, byTrigger)
	run := f.Follow(f.name)

	f.source += ", where: id <= 8"
	f.configure()
	f.Eventually("the edit is applied", func() bool { return f.Int("SELECT count(*) FROM live.t_active") == 8 })

	f.Exec("UPDATE georefresh.pipeline SET paused = true")
	f.Exec("DELETE FROM t WHERE id > 7")
	require.True(t, f.Refresh(f.name).Paused)
	require.EqualValues(t, 8, f.Int("SELECT count(*) FROM live.t_active"))
	f.Exec("UPDATE georefresh.pipeline SET paused = false")
	f.converge()

	f.Exec("TRUNCATE t; INSERT INTO t VALUES (1, 'alone', ST_Point(0, 0, 4326))")
	f.converge()
	f.requireRunning(run)
}

func TestAPausedFollowerPurgesWhatWasApplied(t *testing.T) {
	f := setup(t, byTrigger)
	c := f.newCache("c", nil)
	f.configure(fmt.Sprintf("tiles: {maxzoom: 2, purge: [%s]}", c.yaml("")))
	f.Refresh(f.name)
	// As if a worker had died just after Apply.
	f.Exec("UPDATE georefresh.outbox SET tiles = NULL; UPDATE georefresh.consumer SET delivered = 0; UPDATE georefresh.pipeline SET paused = true")
	f.Follow(f.name)
	f.Eventually("the batch is purged", func() bool { return c.got(1) >= 2 })
}

func TestAFollowerSmokeTestsReindexesAndPrunes(t *testing.T) {
	f := setup(t, byTrigger, "reindex: always")
	run := f.Follow(f.name)
	index := func() string {
		return f.Text("SELECT coalesce(max(relfilenode::bigint), 0) FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE amname = 'gist' AND relnamespace = 'live'::regnamespace")
	}
	audit := f.Text("SELECT 'georefresh.' || tablename FROM pg_tables WHERE tablename ~ '^audit_' AND tablename !~ '_readers$'")
	before := index()
	f.rename(1, "new")
	f.converge()
	f.Eventually("the upkeep is done", func() bool {
		f.configure("reindex: always") // an edit ends the term
		return index() != before && f.Int("SELECT count(*) FROM "+audit) == 0 &&
			f.Int("SELECT count(*) FROM georefresh.batch WHERE smoke_failure IS DISTINCT FROM ''") == 0
	})

	f.Exec(`CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name = ''spoilt''; RETURN NEW; END';
		CREATE TRIGGER spoil BEFORE UPDATE ON live.t FOR EACH ROW EXECUTE FUNCTION spoil()`)
	f.rename(2, "new")
	f.Eventually("the run ends", func() bool {
		f.configure()
		return f.Status(run.GetID(), "") != enums.WORKFLOW_EXECUTION_STATUS_RUNNING
	})
	_, err := f.Wait(run)
	require.ErrorContains(t, err, "the smoke test of batch")
}

func TestASecondFollowerStandsBy(t *testing.T) {
	f := setup(t, byTrigger)
	first := f.Follow(f.name)
	second := f.Follow(f.name)
	writers := func() []string {
		return f.Texts("SELECT DISTINCT split_part(key, '/', 1) FROM georefresh.batch WHERE kind = 'refresh' ORDER BY 1")
	}
	for i := range 5 {
		f.rename(1, fmt.Sprint(i))
		f.converge()
	}
	require.Equal(t, []string{first.GetID()}, writers())

	require.NoError(t, f.Client.CancelWorkflow(t.Context(), first.GetID(), ""))
	_, err := f.Wait(first)
	require.True(t, temporal.IsCanceledError(err), err)
	f.rename(1, "by the second")
	f.converge()
	require.ElementsMatch(t, []string{first.GetID(), second.GetID()}, writers())
}

func TestAFollowerAddsNothingToTheSourcesTransactions(t *testing.T) {
	f := setup(t, byTrigger)
	f.Refresh(f.name)
	capture := func() []string {
		return f.Texts("SELECT pg_get_triggerdef(oid) || pg_get_functiondef(tgfoid) FROM pg_trigger WHERE tgrelid = 't'::regclass ORDER BY tgname")
	}
	before := capture()
	f.Follow(f.name)
	require.Equal(t, before, capture())
	require.NotContains(t, fmt.Sprint(before), "notify")
}

func TestAFollowerHoldsADeleteThatComesInSmallCommits(t *testing.T) {
	t.Parallel()
	for decision, left := range map[string]int64{"approve": 4, "reject": 6} {
		t.Run(decision, func(t *testing.T) {
			f := setup(t, byTrigger, "hold: {min_rows: 1}")
			f.Refresh(f.name)
			run := f.Follow(f.name)
			for range 3 { // churn is no loss
				f.Exec("DELETE FROM t WHERE id > 8")
				f.converge()
				f.Exec("INSERT INTO t SELECT i, 'back', ST_Point(i, i, 4326) FROM generate_series(9, 10) i")
				f.converge()
			}
			for _, last := range []int{2, 4} {
				f.Exec("DELETE FROM t WHERE id <= $1", last)
				f.converge()
			}
			f.Exec("DELETE FROM t WHERE id <= 6")
			_, err := f.Wait(run)
			require.ErrorContains(t, err, "would delete 6 of the layer's 10 rows")
			require.Contains(t, f.RefreshFails(f.name), "would delete 6 of the layer's 10 rows")

			f.cli(decision, f.name)
			require.Equal(t, left, f.Int("SELECT count(*) FROM live.t_active"))
			f.Exec("DELETE FROM t WHERE id = 7")
			require.EqualValues(t, 1, f.Refresh(f.name).Deleted)
		})
	}
}

func TestAHoldEndsAFollowerAndItsScheduleStartsItAgain(t *testing.T) {
	f := setup(t, byTrigger)
	id := "georefresh-" + f.name
	t.Cleanup(func() { _ = f.Client.ScheduleClient().GetHandle(context.Background(), id).Delete(context.Background()) })
	f.configure("follow: true", "schedule: 1s", "hold: {min_rows: 1}")
	require.Contains(t, f.cli("schedule", "apply"), "following")
	require.Contains(t, f.cli("schedule", "apply"), "unchanged")
	f.Eventually("it is followed", f.following)

	f.Exec("CREATE TABLE kept AS TABLE t; DELETE FROM t")
	f.Eventually("the delete is held", func() bool { return f.Int("SELECT count(*) FROM georefresh.hold") == 1 })
	require.EqualValues(t, 10, f.Int("SELECT count(*) FROM live.t_active"))
	f.Exec("INSERT INTO t SELECT id, 'back', geom FROM kept")
	f.converge()
	f.Eventually("it is followed again", f.following)

	f.configure("schedule: 1h")
	require.Contains(t, f.cli("schedule", "apply"), "updated")
	f.Eventually("it is no longer followed", func() bool { return strings.Contains(f.cli("status", f.name, "--json"), `"following": false`) })
}

func TestTheCommandStartsOneFollowerAndRemoveEndsIt(t *testing.T) {
	f := setup(t, byTrigger)
	var first, second struct {
		WorkflowID string `json:"workflow_id"`
		Started    bool
	}
	require.NoError(t, json.Unmarshal([]byte(f.cli("refresh", f.name, "--follow", "--json")), &first))
	require.NoError(t, json.Unmarshal([]byte(f.cli("refresh", f.name, "--follow", "--json")), &second))
	require.True(t, first.Started)
	require.False(t, second.Started)
	require.Equal(t, first.WorkflowID, second.WorkflowID)
	f.Eventually("it is followed", f.following)

	waiting := f.CLI("refresh", f.name, "--workflow-id", first.WorkflowID)
	require.Equal(t, 1, waiting.Status)
	require.Contains(t, waiting.Stderr, "has no end")

	f.cli("remove", f.name, "--yes")
	_, err := f.Wait(f.Client.GetWorkflow(t.Context(), first.WorkflowID, ""))
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	require.True(t, ok, err)
	require.Equal(t, workflows.ErrorRemoved, failure.Type())
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.pipeline"))

	f.Exec("DROP TABLE t")
	faulty := f.CLI("refresh", f.name, "--follow")
	if !strings.Contains(faulty.Stdout, "is started") { // on a busy machine it may not have waited long enough to know
		require.Equal(t, 1, faulty.Status)
		require.Contains(t, faulty.Stderr, "does not exist")
	}
}
