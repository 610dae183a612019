package partitions

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/late"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/workflows"
)

const (
	daily       = "rollups: [{table: live.daily, group_by: {day: \"(at AT TIME ZONE 'UTC')::date\"}, measures: {n: count(*), top: max(speed)}}]"
	dailyAfresh = "SELECT (at AT TIME ZONE 'UTC')::date, count(*), max(speed) FROM live.t_active GROUP BY 1"
	dailyKept   = "SELECT day, n, top FROM live.daily"
)

func TestLateArrivals(t *testing.T) {
	f := open(t, reports+`SELECT report(1, 0), report(2, 20), report(3, -9), report(4, 400);
		INSERT INTO t VALUES (5, 'infinity'), (6, '0044-03-15 BC')`, "{every: day, keep: 90d, lateness: 2d, ahead: 1h}", daily)

	first := f.Refresh("p")
	require.Equal(t, "1 2", f.ids(), "a first load takes old rows")
	require.Equal(t, []int64{1, 1, 2}, []int64{first.RowsLate, first.RowsPastKeep, first.RowsFailed})
	require.Contains(t, f.Text("SELECT DISTINCT reason FROM georefresh.dead_letter"), `no partition can hold its "at"`)

	f.Exec("SELECT report(11, 1.5), report(12, 5), report(13, 6), report(14, 7), report(15, 8), report(16, 200); UPDATE t SET speed = 70 WHERE id = 2")
	var dry workflows.Result
	f.report(&dry, "refresh", "p", "--dry-run")
	second := f.Refresh("p")
	for _, r := range []workflows.Result{dry, second} {
		require.Equal(t, []int64{1, 1, 4, 1}, []int64{r.Inserted, r.Updated, r.RowsLate, r.RowsPastKeep})
	}
	require.Equal(t, "1 2 11", f.ids())
	require.Equal(t, "12:old 13:old 14:old 15:old 3:ahead", f.arrivals())
	require.EqualValues(t, 3, f.partitions(), "a late row gets none")
	f.RequireSame(dailyAfresh, dailyKept)

	again := f.change("UPDATE t SET speed = speed; UPDATE t SET speed = 99 WHERE id = 12; DELETE FROM t WHERE id IN (13, 2)")
	require.Equal(t, []int64{1, 1}, []int64{again.RowsLate, again.Deleted}, "only the version that is new counts")
	var listed []late.Arrival
	f.report(&listed, "late", "list", "p", "--reason", "old", "--from", time.Now().Add(-156*time.Hour).Format(time.RFC3339))
	require.Len(t, listed, 1)
	require.Equal(t, "SRID=4326;POINT(12 10)", *listed[0].Geometry)
	require.Contains(t, string(listed[0].Payload), `"speed": "99"`)

	var dropped struct{ Dropped int }
	f.report(&dropped, "late", "drop", "p", "14", f.Text("SELECT to_json(at) #>> '{}' FROM t WHERE id = 14"))
	require.Equal(t, 1, dropped.Dropped)
	require.Equal(t, 2, f.CLI("late", "admit", "p").Status, "it must be told which")
	require.Zero(t, f.Backfill(workflows.BackfillInput{Pipeline: "p"}).Inserted)
	require.Equal(t, "12:old 14:old:dropped 15:old 3:ahead", f.arrivals())
	f.verified()
	r, _ := f.pipeline()
	stands, err := status.Of(t.Context(), r, "p")
	require.NoError(t, err)
	require.Equal(t, &status.Partitions{Count: 3, LateArrivals: 3}, stands.Partitions)

	var admitted late.Admission
	f.report(&admitted, "late", "admit", "p", "--all")
	require.Equal(t, late.Admission{Admitted: 3, Applied: 3}, admitted)
	require.Equal(t, "1 3 11 12 15", f.ids())
	require.Equal(t, "14:old:dropped", f.arrivals())
	f.RequireSame(dailyAfresh, dailyKept)

	// The pipeline has been down for ten days. Only a row from before that can be known to be late.
	f.Exec("UPDATE georefresh.pipeline SET caught_up_at = now() - interval '10 days'")
	f.change("SELECT report(21, 9), report(22, 13)")
	require.Equal(t, "1 3 11 12 15 21", f.ids())
	require.Equal(t, "14:old:dropped 22:old", f.arrivals())
}

// A file's columns are unknown until it comes, and its rows are gone with it.
func TestCarriedRows(t *testing.T) {
	t.Parallel()
	f := fixture{rig.New(t)}
	configure := func(keep string) {
		f.Configure(`p:
	source: {files: "in-*", contents: changes, key: [id, at]}
	target: {table: live.t, strategy: append, time_column: at, partition: {every: day, lateness: 2d, keep: ` + keep + `}}`)
	}
	files := 0
	deliver := func(daysAgo ...int) workflows.Result {
		text := "id,at,wkt\n"
		for _, days := range daysAgo {
			text += fmt.Sprintf("%d,%s,POINT(1 2)\n", days, time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339))
		}
		files++
		path := filepath.Join(f.Dir, fmt.Sprintf("in-%d.csv", files))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
		defer func() { require.NoError(t, os.Remove(path)) }()
		return f.Refresh("p")
	}
	const inbox = "SELECT (key::text[])[1]::integer FROM georefresh.inbox_row WHERE NOT gone ORDER BY 1"
	configure("90d")
	f.StartWorker()
	require.NoError(t, os.WriteFile(filepath.Join(f.Dir, "in-0.geojson"), []byte(`{"type": "FeatureCollection", "features": []}`), 0o600))
	require.NoError(t, os.Chtimes(filepath.Join(f.Dir, "in-0.geojson"), time.Time{}, time.Now().Add(-time.Hour)))
	f.Refresh("p")
	require.Equal(t, "r", f.Text("SELECT relkind FROM pg_class WHERE oid = 'live.t'::regclass"), "it has nothing to be partitioned by yet")
	reader, _ := f.NewRole()
	f.Exec("GRANT SELECT ON live.t, live.t_active TO " + reader)

	deliver(0, 30, 400)
	require.Equal(t, "0 30", f.ids())
	require.Equal(t, "t", f.Text("SELECT has_table_privilege($1, 'live.t', 'SELECT') AND has_table_privilege($1, 'live.t_active', 'SELECT')", reader))
	require.NotContains(t, f.list(inbox), "400")

	require.EqualValues(t, 2, deliver(1, 5, 200).RowsLate)
	f.Exec("DELETE FROM georefresh.inbox_row WHERE starts_with(key, '{5,')") // as if a table had been its source, and had deleted it
	admitted := f.admit(late.Filter{})
	require.Equal(t, []int64{1, 1}, []int64{admitted.Applied, admitted.PastKeep})
	require.Equal(t, "0 1 5 30", f.ids())
	require.Equal(t, "POINT(1 2)", f.Text("SELECT ST_AsText(geom) FROM live.t WHERE id = 5"))
	require.Equal(t, "200:past_keep", f.arrivals())

	f.Exec("UPDATE georefresh.late_arrival SET arrived_at = now() - interval '8 days'")
	configure("10d")
	f.Refresh("p")
	require.Equal(t, "0 1 5", f.ids())
	require.Empty(t, f.arrivals(), "it has been on file for the pipeline's retention")
	require.Subset(t, []string{"0", "1"}, f.Texts(inbox))
	f.verified()
}

// A watermark hands over again all the rows within its lookback.
func TestRereadsCountNothing(t *testing.T) {
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(reports + "ALTER TABLE t ADD updated_at timestamptz NOT NULL DEFAULT now(); SELECT report(1, 0), report(2, 400)")
	f.Configure(`p:
	source: {table: t, capture: watermark, updated_at: updated_at, lookback: 1h}
	target: {table: live.t, time_column: at, partition: {every: week, keep: 90d}}`)
	f.StartWorker()
	f.Refresh("p")
	require.EqualValues(t, 1, f.change("SELECT report(3, 30)").RowsLate)
	require.Zero(t, f.Refresh("p").Batches)
	require.Equal(t, "3:old", f.arrivals())
}
