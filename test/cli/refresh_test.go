package cli

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestRefresh(t *testing.T) {
	f := setup(t, 30, "batch: {rows: 20}")
	f.StartWorker()
	id := rig.Unique("mine")
	requireFields(t, `{"batches": 2, "last_batch": 2, "inserted": 30, "rows_processed": 30, "rows_failed": 0, "purges_pending": 0}`,
		report[object](f, "refresh", f.name, "--workflow-id", id))

	run, err := f.Client.DescribeWorkflow(t.Context(), id, "")
	require.NoError(t, err)
	summary, err := run.GetStaticSummary()
	require.NoError(t, err)
	require.Equal(t, f.name+": refresh", summary)
	require.Contains(t, run.Memo.GetFields(), workflows.PipelineMemo)

	f.Exec("UPDATE t SET name = 'new' WHERE id <= 2; DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (99, 'far', ST_Point(0, 95, 4326))")
	out := f.run(0, "refresh", f.name, "--workflow-id", id) // the ID is used again, and a dead letter is no failure
	require.Contains(t, out.Stdout, f.name+": 0 inserted, 2 updated, 1 deleted in 1 batch")
	require.Contains(t, out.Stdout, "1 dead letter; see `georefresh dlq list "+f.name+"`")
	require.Equal(t, []string{id}, f.Texts("SELECT DISTINCT split_part(batch_id, '/', 1) FROM live.t WHERE name = 'new'"))
	require.Contains(t, f.run(0, "refresh", f.name).Stdout, "nothing applied")
}

func TestFailedRunGivesItsCauseAlone(t *testing.T) {
	f := setup(t, 1)
	f.StartWorker()
	f.Exec("ALTER TABLE t RENAME TO elsewhere")
	want := f.RefreshFails(f.name)
	require.Equal(t, "georefresh: "+want+"\n", f.fails(1, "refresh", f.name, "--json"))

	s := f.status()
	require.Equal(t, "failed", s["state"])
	require.Equal(t, want, s["failure"].(object)["message"])
	require.Contains(t, f.run(0, "status").Stdout, want)

	f.Exec("ALTER TABLE elsewhere RENAME TO t")
	f.refresh()
	requireFields(t, `{"state": "ok", "failure": null}`, f.status())
}

func TestBackfill(t *testing.T) {
	f := loaded(t, 30)
	f.Exec("UPDATE live.t SET name = 'drifted'")
	requireFields(t, `{"updated": 5}`, report[object](f, "backfill", f.name, "--where", "id <= 5"))
	requireFields(t, `{"updated": 5, "unchanged": 5}`, report[object](f, "backfill", f.name, "--bbox", "-1,49,0.105,51"))
	require.Contains(t, f.run(0, "backfill", f.name).Stdout, "20 updated, 0 deleted, 10 unchanged")
	f.RequireSame("SELECT id, name FROM t", "SELECT id, name FROM live.t_active")
	require.Contains(t, f.fails(1, "backfill", f.name, "--where", "colour = 1"), "colour")

	other := f.ConfigFile + ".other"
	f.ConfigureAt(other, pipeline(f.name, "live.other"))
	require.Contains(t, f.run(0, "backfill", f.name, "--config", other).Stderr, "warning: your configuration defines this pipeline otherwise")
}

func TestPauseAndResume(t *testing.T) {
	f := loaded(t, 3)
	requireFields(t, `{"paused": true}`, report[object](f, "pause", f.name))
	f.Exec("DELETE FROM t WHERE id = 1")
	for _, command := range []string{"refresh", "backfill"} {
		out := f.run(0, command, f.name, "--json")
		requireFields(t, `{"paused": true, "batches": 0}`, decode[object](t, out.Stdout))
		require.Contains(t, out.Stderr, "is paused")
	}
	require.Equal(t, "paused", f.status()["state"])
	require.Contains(t, f.run(0, "resume", f.name).Stdout, "is resumed")
	require.EqualValues(t, 1, f.refresh().Deleted)
}

func TestStartWithTheTemporalCLI(t *testing.T) {
	f := setup(t, 7)
	f.StartWorker()
	for _, workflow := range []string{"IncrementalRefresh", "Backfill"} {
		cmd := exec.CommandContext(t.Context(), testenv.TemporalCLI(t), "workflow", "execute", "--type", workflow, "--task-queue", f.TaskQueue,
			"--workflow-id", "refresh-"+f.name, "--input", `{"pipeline":"`+f.name+`"}`)
		cmd.Env = append(os.Environ(), "TEMPORAL_ADDRESS="+testenv.TemporalAddress(t))
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, string(out), `"rows_processed":7`)
	}
	require.Equal(t, 7, f.activeRows())
}
