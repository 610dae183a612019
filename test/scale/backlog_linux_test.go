package scale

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
	"github.com/georefresh/georefresh/workflows"
)

// envBacklog sets the number of changes. The full size is 1000000.
const envBacklog = "GEOREFRESH_TEST_BACKLOG"

// The bounds, which are the same for a backlog of any size.
const (
	// A refresh continues as new after 1,000 events. A backfill first ends its
	// round of at most 100 ranges.
	maxRefreshEvents  = 1100
	maxBackfillEvents = 2000
	maxHistoryBytes   = 1 << 20
	maxPayloadBytes   = 2048
	maxWorkerBytes    = 256e6
)

// Every key and every name has a mark, by which it would show in a payload.
const (
	firstKey = 7_654_321_000_000_000
	keyMark  = "7654321000"
	nameMark = "a-row-of-the-source"
)

func TestLargeBacklog(t *testing.T) {
	changes, err := strconv.ParseInt(cmp.Or(os.Getenv(envBacklog), "30000"), 10, 64)
	require.NoError(t, err, envBacklog)
	// Sixty batches are enough to fill a history, and the full size has the default batches.
	batch := min(max(changes/60, 1), 10_000)
	updates, deletes := changes*3/10, changes/10
	old, inserts := updates+deletes, changes-updates-deletes

	r := rig.New(t)
	insert := func(from, n int64) {
		r.Exec(`INSERT INTO t (id, name, geom) SELECT $1::bigint + i, $2::text || i, spot(i)
			FROM generate_series($3::bigint, $4::bigint) i`, firstKey, nameMark, from, from+n-1)
	}
	r.Exec(createT)
	insert(0, old)
	r.Configure(fmt.Sprintf(`p:
	source: {table: t}
	target: {table: live.t}
	batch: {rows: %d}
	tiles: {purge: [{type: list, dir: expired}]}`, batch))
	worker := r.SpawnWorker()

	_, baseline := refresh(r, "the baseline")
	require.LessOrEqual(t, baseline.events, maxBackfillEvents)

	r.Exec("UPDATE t SET name = name || '+', geom = ST_Translate(geom, 0.01, 0.01) WHERE id < $1", firstKey+updates)
	r.Exec("DELETE FROM t WHERE id >= $1", firstKey+updates)
	insert(old, inserts)
	result, backlog := refresh(r, "the backlog")
	require.Equal(t, []int64{inserts, updates, deletes}, []int64{result.Inserted, result.Updated, result.Deleted})
	require.Equal(t, (changes+batch-1)/batch, result.Batches)
	require.Positive(t, backlog.continuations)
	require.LessOrEqual(t, backlog.events, maxRefreshEvents)
	r.RequireSame("SELECT id, name, geom FROM t", "SELECT id, name, geom FROM live.t_active")

	r.Eventually("no purge is pending", func() bool {
		return r.Int("SELECT count(*) FROM georefresh.outbox, georefresh.consumer WHERE batch > delivered") == 0
	})
	peak := peakMemory(t, worker)
	t.Logf("the worker's peak memory: %.0f MB", peak/1e6)
	require.Less(t, peak, maxWorkerBytes)
}

// refresh runs a refresh, and requires that its histories carry references only.
func refresh(r *rig.Rig, what string) (result workflows.Result, h histories) {
	r.T.Helper()
	began := time.Now()
	run := r.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	first := run.GetRunID()
	// The rig's patience is for small runs. This one is bounded by go test's -timeout.
	require.NoError(r.T, run.Get(r.T.Context(), &result))
	took := time.Since(began)

	h.walk(r, run.GetID(), first)
	largest := 0
	for _, payload := range h.payloads {
		largest = max(largest, len(payload))
		for _, mark := range []string{keyMark, nameMark, r.URL} {
			require.NotContains(r.T, string(payload), mark)
		}
	}
	r.T.Logf("%s: %d keys and %d dirty tiles in %d batches and %.1f s; %d runs, %d of them continuations; "+
		"the longest history has %d events and %d bytes, and the largest payload %d bytes",
		what, result.RowsProcessed, result.CachePurgeCount, result.Batches, took.Seconds(), h.runs, h.continuations, h.events, h.bytes, largest)
	require.Positive(r.T, largest)
	require.LessOrEqual(r.T, largest, maxPayloadBytes)
	require.LessOrEqual(r.T, h.bytes, maxHistoryBytes)
	return result, h
}

// peakMemory returns the most bytes that a process has had resident.
func peakMemory(t *testing.T, process *os.Process) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	require.NoError(t, err)
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	require.NotNil(t, match, "%s", status)
	kibibytes, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(t, err)
	return kibibytes * 1024
}
