package cli

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

func TestAChainIsRefreshedInOrder(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec(`CREATE TABLE t (id int PRIMARY KEY, name text, geom geometry(Point, 4326));
		INSERT INTO t SELECT i, 'n' || i, ST_Point(i, i, 4326) FROM generate_series(1, 6) i`)
	first := rig.Unique("first") // a schedule's ID is shared with other tests
	r.Configure(first + `: {source: {table: t}, target: {table: live.every}, schedule: 0 0 1 1 *}
even: {source: {table: live.every, where: id % 2 = 0}, target: {table: live.even}}
after: {source: {table: live.even, where: is_active}, transform: {exclude: [is_active]}, target: {table: live.after, deletes: hard}}`)
	r.StartWorker()
	requireThrough := func() {
		t.Helper()
		r.RequireSame("SELECT id, name FROM t WHERE id % 2 = 0", "SELECT id, name FROM live.after")
	}

	checked := r.CLI("check")
	require.Zero(t, checked.Status, checked)
	assert.Contains(t, checked.Stdout, "it reads what even has yet to write")

	loaded := r.CLI("refresh", "even")
	require.Zero(t, loaded.Status, loaded)
	assert.NotContains(t, loaded.Stderr, "warning")
	assert.Equal(t, []string{first + ": 6 inserted", "even: 3 inserted", "after: 3 inserted"}, regexp.MustCompile(`\S+: \d+ inserted`).FindAllString(loaded.Stdout, -1))
	requireThrough()
	assert.Contains(t, r.CLI("status").Stdout, first+" feeds even\n")
	assert.NotContains(t, r.CLI("status", "even").Stdout, "batch_id", "it is no new column")

	r.Exec("DELETE FROM t WHERE id = 2; UPDATE t SET name = 'new' WHERE id = 4")
	var result workflows.Result
	require.NoError(t, json.Unmarshal([]byte(r.CLI("refresh", "after", "--only", "--json").Stdout), &result))
	assert.Zero(t, result.Batches)
	assert.Empty(t, result.Chain)

	require.Zero(t, r.CLI("schedule", "apply").Status)
	schedule := r.Client.ScheduleClient().GetHandle(t.Context(), "georefresh-"+first)
	require.NoError(t, schedule.Trigger(t.Context(), client.ScheduleTriggerOptions{}))
	r.Eventually("the scheduled run's change is through", func() bool { return r.Int("SELECT count(*) FROM live.after") == 2 })
	require.NoError(t, schedule.Delete(t.Context()))
	requireThrough()

	r.Exec("ALTER TABLE t RENAME TO gone")
	result = r.Refresh("after")
	require.Len(t, result.Chain, 2)
	assert.Contains(t, result.Chain[0].Error, "does not exist")
	assert.Empty(t, result.Chain[1].Error)
	assert.Contains(t, result.Warnings[0], "the refresh of "+first+" failed")
}

func TestACancelledChainLetsItsChildEndInOrder(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec("CREATE TABLE t (id int PRIMARY KEY, geom geometry(Point, 4326))")
	r.Configure("a: {source: {table: t}, target: {table: u}}\nb: {source: {table: u}, target: {table: v}}")
	r.StartWorker()
	r.Refresh("a")
	_, err := r.Begin().Exec(t.Context(), "LOCK TABLE v IN SHARE MODE")
	require.NoError(t, err)
	r.Exec("INSERT INTO t VALUES (1, ST_Point(1, 1, 4326))")

	run := r.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "a"})
	r.Eventually("b waits to write", func() bool {
		return r.Int("SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database WHERE d.datname = current_database() AND relation = 'v'::regclass AND NOT granted") > 0
	})
	require.NoError(t, r.Client.CancelWorkflow(t.Context(), run.GetID(), ""))
	_, err = r.Wait(run)
	require.Error(t, err)
	assert.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CANCELED, r.Status(run.GetID()+".b", ""), "one that is terminated leaves its purges to nobody")
}
