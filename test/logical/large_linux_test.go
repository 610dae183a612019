package logical

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

// BenchmarkOneTransaction takes one transaction of $GEOREFRESH_TEST_ROWS inserts, or of
// a million, through a worker in a process of its own. Run it with -benchtime=1x.
func BenchmarkOneTransaction(b *testing.B) {
	rows, err := strconv.Atoi(cmp.Or(os.Getenv("GEOREFRESH_TEST_ROWS"), "1000000"))
	require.NoError(b, err)
	f := fixture{rig.New(b)}
	f.Exec(createSpot + createT + fill(0, 0))
	f.Configure(piped("p", ""))
	worker := f.SpawnWorker()
	f.Refresh("p")
	f.Exec(fill(1, rows))

	began := time.Now()
	run := f.Start("", "IncrementalRefresh", map[string]string{"pipeline": "p"})
	f.Eventually("it is spooled", func() bool {
		time.Sleep(100 * time.Millisecond)
		return f.Int("SELECT head FROM georefresh.spool") > 0
	})
	b.ReportMetric(time.Since(began).Seconds(), "s-to-spool")
	require.NoError(b, run.Get(b.Context(), nil))
	b.ReportMetric(time.Since(began).Seconds(), "s-to-apply")
	require.EqualValues(b, rows+1, f.Int("SELECT count(*) FROM live.p_active"))

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", worker.Pid))
	require.NoError(b, err)
	peak, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	b.ReportMetric(peak/1000, "worker-MB")
}
