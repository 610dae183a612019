package monitoring

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/workflows"
)

func TestEachBatchIsLoggedAndCountedOnce(t *testing.T) {
	f := setup(t)
	f.createTable("t", 25)
	f.Configure("p: {source: {table: t}, target: {table: live.t}, batch: {rows: 10}, tiles: {maxzoom: 6}}")
	workers := []process{f.spawnWorker(), f.spawnWorker()}
	total := func(series string) float64 {
		return f.scrape(workers[0].url)[series] + f.scrape(workers[1].url)[series]
	}
	logged := func() (batches []string) {
		for _, e := range slices.Concat(f.events(workers[0], "batch applied"), f.events(workers[1], "batch applied")) {
			assert.Equal(t, "p", e["pipeline"])
			assert.Positive(t, e["processing_duration_ms"])
			batches = append(batches, fmt.Sprint(e["batch"], " ", e["kind"], " ", e["rows_processed"], e["rows_failed"], e["cache_purge_count"]))
		}
		return batches
	}
	recorded := func() []string {
		return f.Texts("SELECT concat_ws(' ', number, kind, inserted + updated + deleted + unchanged, quarantined, dirty_tiles) FROM georefresh.batch")
	}

	f.Refresh("p")
	require.Len(t, recorded(), 3)
	require.ElementsMatch(t, recorded(), logged(), "a first load")

	// Two runs are made to stage the same change before either applies it. One must lose.
	f.Exec("UPDATE t SET geom = ST_Point(id, CASE id WHEN 1 THEN 95 ELSE 9 END, 4326) WHERE id <= 3")
	lock := f.Begin()
	_, err := lock.Exec(t.Context(), "LOCK georefresh.stage_row IN SHARE MODE")
	require.NoError(t, err)
	first := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	second := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	f.Eventually("both are in Transform", func() bool {
		return f.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'") == 2
	})
	apply := f.Begin()
	_, err = apply.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1735552870, id) FROM georefresh.pipeline")
	require.NoError(t, err)
	require.NoError(t, lock.Rollback(t.Context()))
	f.Eventually("both are in Apply", func() bool {
		return f.Int("SELECT count(*) FROM pg_locks WHERE classid = 1735552870 AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())") == 2
	})
	require.NoError(t, apply.Rollback(t.Context()))
	require.NoError(t, first.Get(t.Context(), nil))
	require.NoError(t, second.Get(t.Context(), nil))
	assert.Equal(t, 1.0, total(`commit_conflicts_total{pipeline="p"}`))

	applies := total(`step_duration_seconds_count{pipeline="p",step="Apply"}`)
	f.Follow("p")
	for i, edit := range []string{"UPDATE t SET name = name WHERE id = 7", "DELETE FROM t WHERE id = 8"} {
		f.Exec(edit)
		f.Eventually("the following run logs its batch", func() bool { return len(logged()) >= 5+i })
	}
	require.ElementsMatch(t, recorded(), logged())
	assert.Contains(t, logged(), "5 refresh 1 0 0", "a batch that dirties no tile")
	assert.Contains(t, logged(), "6 refresh 1 0 "+f.Text("SELECT nullif(dirty_tiles, 0) FROM georefresh.batch WHERE number = 6"))
	assert.Equal(t, 6.0, total(`batches_total{pipeline="p"}`))
	assert.Equal(t, applies+2, total(`step_duration_seconds_count{pipeline="p",step="Apply"}`))
	assert.Zero(t, total(`step_duration_seconds_count{pipeline="p",step="Follow"}`), "waiting is no work")

	require.NoError(t, f.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: new(int64(5))}).Get(t.Context(), nil))
	assert.Contains(t, logged(), "7 rollback 1 0 "+f.Text("SELECT nullif(dirty_tiles, 0) FROM georefresh.batch WHERE number = 7"))
	require.ElementsMatch(t, recorded(), logged())
}
