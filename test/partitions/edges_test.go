package partitions

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

func TestAnOldFileDropsNothingThatANewOneKeeps(t *testing.T) {
	f := open(t, reports+"SELECT report(1, 0), report(2, 20)", "{every: day}, history: live.h", "")
	f.Refresh("p")
	f.change("UPDATE t SET speed = 1 WHERE id = 1")
	f.Exec("UPDATE live.h SET valid_from = valid_from - interval '9 days', valid_to = valid_to - interval '9 days' WHERE valid_to IS NOT NULL")

	// The file is written beside its place, since the worker must never see it with a new time.
	deploy := func(written time.Time) workflows.Result {
		staged := filepath.Join(f.Dir, "staged.yml")
		f.ConfigureAt(staged, "p: {source: {table: t}, target: {table: live.t, time_column: at, partition: {every: day, keep: 10d}, history: live.h, history_retention: 1d}}")
		require.NoError(t, os.Chtimes(staged, written, written))
		require.NoError(t, os.Rename(staged, f.ConfigFile))
		return f.change("UPDATE t SET speed = speed + 1 WHERE id = 1")
	}
	const past = "SELECT count(*) FROM live.h WHERE valid_to < now() - interval '1 day'"
	stale := deploy(time.Now().Add(-time.Hour))
	require.Equal(t, "1 2", f.ids())
	require.EqualValues(t, 1, f.Int(past))
	require.Contains(t, stale.Warnings[0], "older than the `keep`")

	f.configure("{every: day, keep: 1d}, history: live.h", "")
	_, p := f.pipeline()
	_, err := p.Reload(t.Context())
	require.NoError(t, err)
	require.Equal(t, "00:00:00", f.Text("SELECT keep FROM georefresh.pipeline"), "a command that only looks stores no edit")

	require.Empty(t, deploy(time.Now()).Warnings)
	require.Equal(t, "1", f.ids())
	require.Zero(t, f.Int(past))
}

// It is not parallel, since it lowers the limit.
func TestStrayDatesCostOnlyTheirRows(t *testing.T) {
	limit := config.MaxPartitions
	config.MaxPartitions = 3
	t.Cleanup(func() { config.MaxPartitions = limit })
	f := fixture{rig.New(t)}
	f.Exec(reports + "SELECT report(1, 0); SELECT report(i, 1000 * i) FROM generate_series(2, 5) i")
	f.configure("{every: day}", "")
	f.StartWorker()
	require.EqualValues(t, 2, f.Refresh("p").RowsFailed)
	require.Equal(t, "1 2 3", f.ids())
	require.Contains(t, f.Text("SELECT min(reason) FROM georefresh.dead_letter"), "needs a new partition")

	f.change("SELECT report(6, 2); UPDATE t SET at = now() WHERE id = 4")
	require.Equal(t, "1 2 3 4 6", f.ids(), "the present still gets partitions")
	require.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.dead_letter"))
}

func TestADefaultPartitionAndEditedTimes(t *testing.T) {
	f := open(t, reports+`SELECT report(1, 0), report(2, 3), report(3, 30);
		CREATE SCHEMA live; CREATE TABLE live.t (LIKE t) PARTITION BY RANGE (at);
		CREATE TABLE live.old PARTITION OF live.t FOR VALUES FROM (MINVALUE) TO (now() - interval '20 days');
		CREATE TABLE live.rest PARTITION OF live.t DEFAULT`, "{every: day}", daily)
	f.Refresh("p")
	moved := f.change("UPDATE t SET at = at - id * interval '4 days' WHERE id < 3")
	require.Equal(t, []int64{1, 2, 1}, []int64{moved.Inserted, moved.Deleted, moved.RowsLate})
	require.Equal(t, "1 3", f.ids())
	require.EqualValues(t, 2, f.partitions())

	var maintained workflows.MaintainResult
	require.NoError(t, f.Start("", workflows.Maintain, workflows.MaintainInput{Pipeline: "p"}).Get(t.Context(), &maintained))
	require.Empty(t, maintained.Warnings)
	require.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.sorted_partition"))

	f.configure("{every: day, keep: 10d, adopt: true}", daily)
	f.Refresh("p")
	require.Equal(t, "1", f.ids())
	f.RequireSame(dailyAfresh, dailyKept)
	f.verified()
}

func TestALargeDropPurgesTheWholeLayer(t *testing.T) {
	const tiles = "tiles: {minzoom: 8, maxzoom: 8, purge: [{type: list, dir: expired}]}"
	f := open(t, reports+"SELECT report(1, 0), report(2, 20)", "{every: day}", tiles)
	f.Refresh("p")
	// Written behind the pipeline's back, which is quicker.
	f.Exec(`INSERT INTO live.t (id, at, is_active) SELECT -i, at, true FROM t, generate_series(1, 100000) i WHERE id = 2`)
	f.configure("{every: day, keep: 10d}", tiles)
	dropped := f.Refresh("p")
	require.FileExists(t, filepath.Join(f.Dir, "expired", "p", fmt.Sprint(dropped.LastBatch), "8.all"))
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.outbox_shape"))
}

func TestAFileReplacesADayThatIsDropped(t *testing.T) {
	t.Parallel()
	f, now := fixture{rig.New(t)}, time.Now()
	configure := func(keep string) {
		f.Configure(`p:
	source: {files: '*.csv', key: [id, at]}
	transform: {expressions: {day: 'at::date'}}
	target: {table: live.t, strategy: replace_partition, replace_by: day, time_column: at, partition: {every: day` + keep + `}}`)
	}
	deliver := func(n, old, recent int) {
		date := func(days int) string { return now.UTC().AddDate(0, 0, -days).Format(time.RFC3339) }
		path, written := filepath.Join(f.Dir, fmt.Sprint(n, ".csv")), time.Now().Add(time.Duration(n)*time.Second-time.Hour)
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "id,at,lon,lat\n%d,%s,1,1\n%d,%s,2,2\n", old, date(20), recent, date(9)), 0o600))
		require.NoError(t, os.Chtimes(path, written, written))
	}
	deliver(1, 1, 2)
	configure("")
	f.StartWorker()
	f.Refresh("p")
	require.Equal(t, "1 2", f.ids())

	deliver(2, 3, 4)
	configure(", keep: 15d")
	require.EqualValues(t, 1, f.Refresh("p").RowsPastKeep)
	require.Equal(t, "4", f.ids())
	require.Equal(t, "1 1", f.Text("SELECT (SELECT count(*) FROM georefresh.inbox_row WHERE key ~ '^.[134],') || ' ' || count(*) FROM georefresh.inbox_part"))
	f.verified()
}
