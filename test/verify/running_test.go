package verify

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// The rows flip between two values, or come and go, so a key often looks the same at two reads.
func TestABusySourceShowsOnlyItsRealDrift(t *testing.T) {
	r := setup(t, forty, "source: {table: t}", "batch: {rows: 10}")
	r.Follow("p")
	r.Exec("UPDATE live.t SET name = 'edited' WHERE id = 40")

	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for random := rand.New(rand.NewPCG(1, 2)); ctx.Err() == nil; {
			_, err := r.Pool.Exec(context.Background(), fmt.Sprintf(`
				UPDATE t SET name = CASE name WHEN 'a' THEN 'b' ELSE 'a' END WHERE id = %d;
				WITH gone AS (DELETE FROM t WHERE id = %[2]d RETURNING id)
				INSERT INTO t (id, updated_at) SELECT %[2]d, NULL WHERE NOT EXISTS (SELECT FROM gone);
				SELECT pg_sleep(0.01)`, 1+random.IntN(5), 20+random.IntN(5)))
			assert.NoError(t, err)
		}
	})
	for range 4 {
		r.Verify(look, "different 40")
	}
}

func TestManyRangesContinueAsNew(t *testing.T) {
	r := setup(t, forty+"INSERT INTO t SELECT i FROM generate_series(41, 180) i", "source: {table: t}")
	r.Refresh("p")
	configure(r, "source: {table: t}", "batch: {rows: 1}", "backfill: {parallel: 1}")
	r.Exec("DELETE FROM live.t WHERE id IN (1, 180)")
	run := r.Start("", workflows.Verify, repair)
	first := run.GetRunID()
	var result workflows.VerifyResult
	require.NoError(t, run.Get(t.Context(), &result))
	require.Equal(t, []int64{180, 2, 2, 2}, []int64{result.RowsCompared, result.RangesOpened, result.Missing, result.Repair.Inserted})
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW, r.Status(run.GetID(), first))
}

func TestAScheduleRepairs(t *testing.T) {
	r, name := setup(t, forty, "source: {table: t}"), rig.Unique("p") // all tests share the schedules' IDs
	apply := func(verify string) string {
		r.Configure(name + ": {source: {table: t}, target: {table: live.t}, verify: {" + verify + "}}")
		out := r.CLI("schedule", "apply")
		require.Zero(t, out.Status, out.Stderr)
		return out.Stdout
	}
	require.Regexp(t, "created +georefresh-"+name+".verify", apply("schedule: 24h"))
	t.Cleanup(func() {
		_ = r.Client.ScheduleClient().GetHandle(context.Background(), "georefresh-"+name+".verify").Delete(context.Background())
	})
	require.Contains(t, apply("schedule: 24h"), "unchanged")
	require.Contains(t, apply("schedule: 24h, repair: true"), "updated")

	r.Refresh(name)
	r.Exec("DELETE FROM live.t WHERE id = 1")
	apply("schedule: 2s, repair: true")
	r.Eventually("the row is back", func() bool { return r.Int("SELECT count(*) FROM live.t") == 40 })
	require.Contains(t, r.CLI("remove", name, "--yes", "--json").Stdout, `"schedule_removed": true`)
	require.Contains(t, apply(""), "No pipeline has a schedule")
}
