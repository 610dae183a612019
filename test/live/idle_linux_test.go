package live

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkIdleFollower measures what following a quiet source costs. One
// iteration is a second, so run it with -benchtime 120x.
func BenchmarkIdleFollower(b *testing.B) {
	s := newScene(b, 16)
	counters := func() map[string]float64 {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.worker.Pid))
		require.NoError(b, err)
		var ticks float64 // of 10 ms, in the program and in the kernel
		for _, field := range strings.Fields(string(stat))[13:15] {
			n, err := strconv.ParseFloat(field, 64)
			require.NoError(b, err)
			ticks += n
		}
		const database = " FROM pg_stat_database WHERE datname = current_database()"
		return map[string]float64{
			"worker-ms/s":    10 * ticks,
			"database-ms/s":  float64(s.Int("SELECT active_time::bigint" + database)),
			"transactions/s": float64(s.Int("SELECT xact_commit" + database)),
			"rows-written/s": float64(s.Int("SELECT tup_inserted + tup_updated + tup_deleted" + database)),
		}
	}
	time.Sleep(15 * time.Second) // until the statistics have the baseline
	before := counters()
	b.ResetTimer()
	time.Sleep(time.Duration(b.N) * time.Second)
	for name, after := range counters() {
		b.ReportMetric((after-before[name])/b.Elapsed().Seconds(), name)
	}
	b.ReportMetric(0, "ns/op")
}
