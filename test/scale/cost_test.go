package scale

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

const (
	layerRows = 100_000
	// The steps look at each of 100 changed rows a few times, in the table and in
	// its indexes. A single scan would be fifty times this.
	maxReads = 2000
	// An idle watermark looks again at the rows that were the newest.
	maxIdleReads = 1000
)

func TestCostFollowsTheChange(t *testing.T) {
	const watermark = "table: t, capture: watermark, updated_at: updated_at, lookback: 0s"
	for name, c := range map[string]struct{ source, updatedAt string }{
		"trigger":                 {"table: t", "now()"},
		"watermark":               {watermark, "now() - i * interval '1 minute'"},
		"watermark,one timestamp": {watermark, "now() - interval '1 day'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Exec(createT)
			r.Exec("ALTER TABLE t SET (autovacuum_enabled = off)") // its transaction would hold a watermark's floor down
			r.Exec("INSERT INTO t SELECT i, 'n' || i, spot(i), "+c.updatedAt+" FROM generate_series(1, $1::integer) i", layerRows)
			r.Exec("CREATE INDEX ON t (updated_at, id); ANALYZE t")
			r.Configure("p:\n\tsource: {" + c.source + ", where: name <> 'gone'}\n\ttarget: {table: live.t}")
			measure(r, "the baseline", layerRows)

			r.Exec(`
				UPDATE t SET geom = spot(id + 1), updated_at = now() WHERE id % 1000 = 0 AND id <= 60000;
				UPDATE t SET name = 'gone', updated_at = now() WHERE id % 1000 = 1 AND id < 20000;
				INSERT INTO t SELECT -i, 'new', spot(i) FROM generate_series(1, 20) i`)
			busy := measure(r, "100 changes", 100)
			require.GreaterOrEqual(t, min(busy.source, busy.target), int64(100), "the counters work")
			require.LessOrEqual(t, max(busy.source, busy.target), int64(maxReads))

			idle := measure(r, "no change", 0)
			require.LessOrEqual(t, max(idle.source, idle.target), int64(maxIdleReads))
		})
	}
}

func TestABaselineReadsEachRowAFewTimes(t *testing.T) {
	t.Parallel()
	const rows = 20_000
	r := rig.New(t)
	r.Exec(createT)
	r.Exec("INSERT INTO t SELECT i, 'n' || i, spot(i) FROM generate_series(1, $1::integer) i", rows)
	r.Exec("ANALYZE t")
	r.Configure("p: {source: {table: t}, target: {table: live.t}, batch: {rows: 1000}}")
	// Once to cut the ranges and once to load them, in the index and in the table. A scan for each range would add 20.
	require.LessOrEqual(t, measure(r, "the baseline", rows).source, int64(6*rows))
}

// reads counts the tuples that were read from a table, and the entries from its indexes.
type reads struct{ source, target int64 }

// measure returns what one refresh reads, on a worker that runs for just that.
func measure(r *rig.Rig, what string, keys int64) reads {
	r.T.Helper()
	before := counters(r)
	stop := r.StartWorker()
	require.Equal(r.T, keys, r.Refresh("p").RowsProcessed)
	stop()
	after := counters(r)
	read := reads{after.source - before.source, after.target - before.target}
	r.T.Logf("%s: %d reads of the source, and %d of the target", what, read.source, read.target)
	return read
}

// counters waits for all other connections to end. A connection reports its
// counts only now and then, but always before it leaves pg_stat_activity.
func counters(r *rig.Rig) reads {
	r.T.Helper()
	r.Pool.Reset()
	r.Eventually("the other connections have ended", func() bool {
		return r.Int(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type <> 'autovacuum worker'`) == 0
	})
	of := func(table string) int64 {
		return r.Int(`SELECT coalesce(sum(n), 0)::bigint FROM (
			SELECT seq_tup_read + idx_tup_fetch AS n FROM pg_stat_user_tables WHERE relid = to_regclass($1)
			UNION ALL SELECT idx_tup_read FROM pg_stat_user_indexes WHERE relid = to_regclass($1)) counts`, table)
	}
	return reads{of("public.t"), of("live.t")}
}
