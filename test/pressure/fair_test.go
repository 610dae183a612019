package pressure

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// A backfill of more ranges at once than the worker has slots meets a locked target.
func TestABurstLeavesRoom(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec(`
		CREATE TABLE many AS SELECT id, ST_Point(1, 1, 4326) AS geom FROM generate_series(1, 8) id;
		CREATE TABLE few AS SELECT * FROM many;
		ALTER TABLE many ADD PRIMARY KEY (id);
		ALTER TABLE few ADD PRIMARY KEY (id)`)
	r.Configure(`
burst: {source: {table: many}, target: {table: burst}, batch: {rows: 1}, backfill: {parallel: 8}}
quiet: {source: {table: few}, target: {table: quiet}}`)
	file, err := os.ReadFile(r.ConfigFile)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(r.ConfigFile, append(file, "worker: {concurrency: 4}\n"...), 0o600))
	r.Exec("CREATE TABLE burst (LIKE many INCLUDING ALL, is_active boolean, batch_id text)")
	r.StartWorker()
	r.Refresh("quiet")

	lock, err := r.Pool.Begin(t.Context())
	require.NoError(t, err)
	defer lock.Rollback(t.Context())
	r.Exec(`
		CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
		CREATE TRIGGER wait BEFORE INSERT ON burst EXECUTE FUNCTION wait()`)
	_, err = lock.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)")
	require.NoError(t, err)

	burst := r.Start("", workflows.Backfill, workflows.BackfillInput{Pipeline: "burst"})
	waiting := func() int64 {
		return r.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
	}
	r.Eventually("all ranges have been offered to the worker", func() bool { return waiting() >= 2 && offered(t, r, burst) })

	r.Exec("DELETE FROM few WHERE id = 1")
	assert.EqualValues(t, 1, r.Refresh("quiet").Deleted, "the quiet pipeline is through while the lock is held")
	assert.EqualValues(t, 2, waiting(), "the burst keeps half of the slots, and a connection for each")

	require.NoError(t, lock.Rollback(t.Context()))
	result, err := r.Wait(burst)
	require.NoError(t, err)
	assert.EqualValues(t, 8, result.Inserted)
	assert.Zero(t, r.Int("SELECT count(*) FROM georefresh.retry"), "waiting for a turn is no fault")
}

// offered reports whether each of a backfill's 8 ranges has a step under way, under its pipeline's fairness key.
func offered(t *testing.T, r *rig.Rig, backfill client.WorkflowRun) bool {
	described, err := r.Client.DescribeWorkflow(t.Context(), backfill.GetID(), "")
	require.NoError(t, err)
	for _, child := range described.RawResponse.PendingChildren {
		if child.WorkflowId == "" {
			return false
		}
		state, err := r.Client.DescribeWorkflow(t.Context(), child.WorkflowId, "")
		require.NoError(t, err)
		if len(state.RawResponse.PendingActivities) == 0 {
			return false
		}
		require.Equal(t, "burst", state.RawResponse.WorkflowExecutionInfo.GetPriority().GetFairnessKey())
	}
	return len(described.RawResponse.PendingChildren) == 8
}
