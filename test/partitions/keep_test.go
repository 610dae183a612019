package partitions

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

func TestRetention(t *testing.T) {
	const settings = daily + `
	gates: [{type: sum, column: speed, share: 100}, {type: nulls, column: speed, share: 1}]
	tiles: {minzoom: 8, maxzoom: 8, buffer: 0, purge: [{type: list, dir: expired}]}`
	f := open(t, reports+"SELECT report(10, 0), report(20, 3), report(30, 20), report(40, 30), report(50, 30)", "{every: day}, history: live.h", settings)
	loaded := f.Refresh("p").LastBatch
	f.change("UPDATE t SET speed = 50 WHERE id IN (20, 30); DELETE FROM t WHERE id = 50")

	// A sorted copy that takes a partition's place is dropped like any other.
	const oldest = "SELECT tableoid FROM live.t WHERE id = 40"
	unsorted := f.Text(oldest)
	require.NoError(t, f.Start("", workflows.Maintain, workflows.MaintainInput{Pipeline: "p"}).Get(t.Context(), nil))
	require.NotEqual(t, unsorted, f.Text(oldest))

	reader := f.Begin()
	_, err := reader.Exec(t.Context(), "SELECT FROM live.t WHERE at > now()")
	require.NoError(t, err)
	f.configure("{every: day, keep: 10d}, history: live.h", settings)
	f.Exec("SELECT report(60, 0)")
	_, p := f.pipeline()
	outlived, err := p.Target.Outlived(t.Context(), p.DB, *p.State.CaughtUpAt)
	require.NoError(t, err)
	require.Len(t, outlived, 2)
	require.Contains(t, f.CLI("refresh", "p", "--dry-run").Stderr, "would drop 2 of the target's partitions")
	putOff := f.Refresh("p")
	require.Contains(t, putOff.Warnings[0], "is put off")
	require.Equal(t, "10 20 30 40 60", f.ids(), "the run goes on")
	require.NoError(t, reader.Rollback(t.Context()))

	f.Exec("UPDATE georefresh.batch SET smoke_failure = NULL WHERE number = $1", loaded+1) // as if a following run had yet to test it
	dropped := f.Refresh("p")
	require.Empty(t, dropped.Warnings)
	require.EqualValues(t, 2, dropped.PartitionsDropped)
	require.Equal(t, "10 20 60", f.ids())
	require.Empty(t, f.Texts("SELECT relname FROM pg_class WHERE relname = $1", outlived[0].Table.Name))
	require.Equal(t, "retention 2", f.Text("SELECT kind || ' ' || deleted FROM georefresh.batch WHERE number = $1", dropped.LastBatch))
	require.Equal(t, "3 3", f.Text("SELECT active_rows || ' ' || stored_rows FROM georefresh.pipeline"))
	f.RequireSame(dailyAfresh, dailyKept)
	require.Equal(t, "10 20 60", f.list("SELECT id FROM live.h WHERE valid_to IS NULL ORDER BY id"))
	require.JSONEq(t, `{"sum/speed/sum:speed": {"amount": "70", "rows": 3}, "nulls/speed/nulls:speed": {"amount": "0", "rows": 3}}`,
		f.Text("SELECT memory -> 'totals' FROM georefresh.gate_memory WHERE (memory #>> '{as_of,batch}')::bigint = $1", dropped.LastBatch))
	tiles, err := os.ReadFile(filepath.Join(f.Dir, "expired", "p", f.Text("SELECT last_batch FROM georefresh.pipeline"), "8.tiles"))
	require.NoError(t, err)
	require.Equal(t, rig.TileAt(8, 30, 10).String()+"\n"+rig.TileAt(8, 40, 10).String()+"\n", string(tiles))

	f.verified()
	refilled := f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	require.Equal(t, []int64{0, 0, 2}, []int64{refilled.Inserted, refilled.RowsLate, refilled.RowsPastKeep})

	undone, err := f.Wait(f.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &loaded}))
	require.NoError(t, err)
	require.Contains(t, undone.Warnings[0], "2 rows have been dropped with their partitions since batch")
	require.Equal(t, "10:10 20:10", f.list("SELECT id || ':' || speed FROM live.t ORDER BY id"))

	// The row that the rollback has taken away came in time, though it is late by now.
	f.configure("{every: day, keep: 10d, lateness: 0}, history: live.h", settings)
	r, _ := f.pipeline()
	require.NoError(t, r.SetPaused(t.Context(), "p", false))
	f.Refresh("p")
	require.Equal(t, "10 20 60", f.ids())
	require.Empty(t, f.arrivals())

	f.Follow("p")
	f.configure("{every: day, keep: 1d}, history: live.h", settings) // an edit ends the term, and so brings the upkeep
	f.Eventually("a following run has dropped and purged a partition", func() bool {
		return f.Int("SELECT count(*) FROM georefresh.batch WHERE kind = 'retention' AND dirty_tiles > 0") == 2
	})
	require.Equal(t, "10 60", f.ids())
}

func TestATableOfTheUsers(t *testing.T) {
	t.Parallel()
	f := fixture{rig.New(t)}
	role, url := f.NewRole()
	f.Exec(reports + `SELECT report(1, 0), report(2, 900);
		CREATE SCHEMA live;
		CREATE TABLE live.plain (LIKE t);
		CREATE TABLE live.by_id (LIKE t) PARTITION BY RANGE (id);
		CREATE TABLE live.t (note text DEFAULT 'mine', LIKE t, twice integer GENERATED ALWAYS AS (2 * speed) STORED) PARTITION BY RANGE (at);
		ALTER TABLE live.t REPLICA IDENTITY FULL;
		CREATE TABLE live.archive PARTITION OF live.t FOR VALUES FROM (MINVALUE) TO (now() - interval '800 days');
		ALTER TABLE t OWNER TO ` + role + `; ALTER TABLE live.t OWNER TO ` + role + `; ALTER TABLE live.archive OWNER TO ` + role + `;
		GRANT ALL ON SCHEMA live TO ` + role + `; CREATE SCHEMA georefresh AUTHORIZATION ` + role)
	f.DatabaseURL = url
	f.Configure(`
plain: {source: {table: t}, target: {table: live.plain, time_column: at, partition: {every: day}}}
by_id: {source: {table: t}, target: {table: live.by_id, time_column: at, partition: {every: day}}}
unkeyed: {source: {table: t, key: [id]}, target: {table: live.unkeyed, time_column: at, partition: {every: day}}}`)
	f.StartWorker()
	require.Contains(t, f.RefreshFails("plain"), "is a plain table, which PostgreSQL cannot turn into a partitioned one; name a new table")
	require.Contains(t, f.RefreshFails("by_id"), `is partitioned by RANGE (id), and not by a range of "at"`)
	require.Contains(t, f.RefreshFails("unkeyed"), "add it to source.key")

	f.configure("{every: month}", "")
	f.Refresh("p")
	f.change("UPDATE t SET speed = 4")
	require.Equal(t, "1:mine:8:f 2:mine:8:t", f.list("SELECT concat_ws(':', id, note, twice, tableoid = 'live.archive'::regclass) FROM live.t ORDER BY id"))
	require.Equal(t, "f", f.Text("SELECT relreplident FROM pg_class WHERE oid = (SELECT tableoid FROM live.t WHERE id = 1)"), "or a publication would stop its updates")

	f.configure("{every: month, keep: 365d}", "")
	f.Refresh("p")
	require.Equal(t, "1 2", f.ids(), "georefresh did not make the archive")

	f.Exec("CREATE VIEW in_the_way AS TABLE live.archive")
	f.configure("{every: month, keep: 365d, adopt: true}", "")
	const stages = "SELECT pg_sequence_last_value(pg_get_serial_sequence('georefresh.stage', 'number')::regclass)"
	before := f.Int(stages)
	require.Contains(t, f.Refresh("p").Warnings[0], "view in_the_way depends on table live.archive")
	require.Equal(t, before, f.Int(stages), "no batch was begun")
	require.Equal(t, "2", f.Text("SELECT active_rows FROM georefresh.pipeline WHERE name = 'p'"), "all of the drop is undone")
	f.change("DROP VIEW in_the_way")
	require.Equal(t, "1", f.ids())
}
