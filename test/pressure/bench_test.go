package pressure

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

// BenchmarkShedding catches up on 1,000 buses that report each second for a minute, and keeps one report in 30.
// Beside the time, it compares the processor time of PostgreSQL, which other work on the machine hardly changes.
func BenchmarkShedding(b *testing.B) {
	r := rig.New(b)
	r.Exec(reports + "; INSERT INTO reports VALUES ('first', noon(0))")
	r.Configure(`
buffer:
	source: {table: reports}
	target: {table: whole, time_column: at}
shed:
	source: {table: reports}
	target: {table: trail, time_column: at}
	backpressure: {mode: shed, track: [bus], every: 30s, changes: 20000}`)
	r.StartWorker()
	r.Refresh("buffer")
	r.Refresh("shed")
	r.Exec("CREATE TABLE spent (pid int PRIMARY KEY, nanoseconds bigint)")

	names, took, worked := []string{"buffer", "shed"}, map[string]float64{}, map[string]float64{}
	for minute := 0; b.Loop(); minute++ {
		r.Exec(`
			INSERT INTO reports SELECT bus, noon(s), 0, ST_Point(bus / 1000.0, 50 + s / 10000.0, 4326)
			FROM generate_series($1 * 60, $1 * 60 + 59) s, generate_series(1, 1000) bus ORDER BY s`, minute)
		slices.Reverse(names) // the second also prunes the audit table
		for _, name := range names {
			began, before := time.Now(), processorSeconds(r)
			result := r.Refresh(name)
			took[name] += time.Since(began).Seconds()
			worked[name] += processorSeconds(r) - before
			require.EqualValues(b, 60_000, result.Inserted+result.Shed)
		}
	}
	b.ReportMetric(took["buffer"]/took["shed"], "time-ratio")
	b.ReportMetric(worked["buffer"]/worked["shed"], "cpu-ratio")
	for _, name := range names {
		b.ReportMetric(worked[name]/float64(b.N), "cpu-s/"+name)
	}
}

// processorSeconds adds up what the worker's sessions have used so far, where the server runs on Linux.
func processorSeconds(r *rig.Rig) float64 {
	r.Exec(`
		INSERT INTO spent SELECT pid, split_part(pg_read_file('/proc/' || pid || '/schedstat', true), ' ', 1)::bigint
		FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'georefresh'
		ON CONFLICT (pid) DO UPDATE SET nanoseconds = greatest(excluded.nanoseconds, spent.nanoseconds)`)
	return float64(r.Int("SELECT coalesce(sum(nanoseconds), 0)::bigint FROM spent")) / 1e9
}
