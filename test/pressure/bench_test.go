package pressure

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

// BenchmarkShedding catches up on 1,000 buses that report each second for a minute, and keeps one report in 30.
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

	names, took := []string{"buffer", "shed"}, map[string]time.Duration{}
	for minute := 0; b.Loop(); minute++ {
		r.Exec(`
			INSERT INTO reports SELECT bus, noon(s), 0, ST_Point(bus / 1000.0, 50 + s / 10000.0, 4326)
			FROM generate_series($1 * 60, $1 * 60 + 59) s, generate_series(1, 1000) bus ORDER BY s`, minute)
		slices.Reverse(names) // the second also prunes the audit table
		for _, name := range names {
			began := time.Now()
			result := r.Refresh(name)
			took[name] += time.Since(began)
			require.EqualValues(b, 60_000, result.Inserted+result.Shed)
		}
	}
	b.ReportMetric(took["buffer"].Seconds()/float64(b.N), "s/buffer")
	b.ReportMetric(took["shed"].Seconds()/float64(b.N), "s/shed")
	b.ReportMetric(float64(took["buffer"])/float64(took["shed"]), "times-faster")
}
