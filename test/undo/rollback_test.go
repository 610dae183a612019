package undo

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/letters"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

func TestRowsComeBackExactly(t *testing.T) {
	f := open(t, tenRows, "batch: {rows: 5}\n\ttiles: {minzoom: 10, maxzoom: 10, buffer: 0, purge: [{type: list, dir: expired}]}")
	require.Contains(t, f.CLI("rollback", "p", "--to", "1").Stderr, "has not run yet")
	loaded := f.change("")
	good := f.change("DELETE FROM t WHERE id = 1; UPDATE t SET name = NULL WHERE id = 2")
	f.change(`INSERT INTO t VALUES (1, 'back', ST_Point(1, 11, 4326)), (11, 'new', ST_Point(11, 10, 4326)), (12, 'brief', ST_Point(12, 10, 4326));
		UPDATE t SET name = 'x' WHERE id = 2`)
	bad := f.change(`DELETE FROM t WHERE id IN (3, 12); UPDATE t SET name = repeat('y', 600) WHERE id IN (2, 5, 6);
		UPDATE t SET geom = ST_Point(4, 95, 4326) WHERE id = 4`)

	require.Contains(t, f.refused(1), fmt.Sprintf("a first load keeps no old versions; the earliest that it can go back to is batch %d", loaded.batch))
	require.Contains(t, f.refused(99), fmt.Sprintf("its last batch is %d", bad.batch))
	require.Equal(t, 2, f.CLI("rollback", "p").Status)
	require.Equal(t, 2, f.CLI("rollback", "p", "--to", fmt.Sprint(good.batch)).Status, "nobody has said yes")
	idle, err := f.Wait(f.startRollback(bad.batch))
	require.NoError(t, err)
	require.Equal(t, []any{int64(0), false}, []any{idle.Batches, idle.Paused})

	var result workflows.Result
	f.report(&result, "rollback", "p", "--to", fmt.Sprint(good.batch), "--yes")
	f.requireAt(good)
	require.EqualValues(t, []int64{2, 7}, []int64{result.Batches, result.RowsProcessed})
	require.Equal(t, []string{"rollback", "rollback"}, f.Texts("SELECT kind || smoke_failure FROM georefresh.batch WHERE number > $1", bad.batch))
	purged, err := os.ReadFile(filepath.Join(f.Dir, "expired", "p", fmt.Sprint(bad.batch+1), "10.tiles"))
	require.NoError(t, err)
	require.Contains(t, string(purged), rig.TileAt(10, 3, 10).String())
	require.Equal(t, []string{"{4}"}, f.Texts("SELECT key FROM georefresh.dead_letter"), "the source's row is still bad")

	// The rollback is undone in its turn, in batches that fit fewer bytes.
	f.configure("", "batch: {bytes: 1000}")
	require.EqualValues(t, 3, f.backTo(bad).Batches)
	f.configure("", "")
	f.backTo(loaded)

	f.Exec("UPDATE t SET geom = ST_Point(4, 12, 4326) WHERE id = 4")
	require.True(t, f.Refresh("p").Paused)
	f.resume()
	var foreseen workflows.Result
	f.report(&foreseen, "refresh", "p", "--dry-run")
	done := f.Refresh("p")
	require.Equal(t, []int64{1, 5, 1}, []int64{done.Inserted, done.Updated, done.Deleted})
	require.Equal(t, []int64{1, 5, 1}, []int64{foreseen.Inserted, foreseen.Updated, foreseen.Deleted})
	f.requireConverged()
}

func TestAnUndoneMassDeleteIsHeldAgain(t *testing.T) {
	f := open(t, tenRows, "batch: {rows: 4}\n\thold: {min_rows: 5}")
	loaded := f.change("")
	f.change("DELETE FROM t WHERE id <= 4")
	f.change("DELETE FROM t WHERE id <= 7")
	f.backTo(loaded)
	f.resume()
	f.Exec("DELETE FROM t WHERE id = 8")
	require.Contains(t, f.RefreshFails("p"), "would delete 8 of the layer's 10 rows")
	f.requireAt(loaded)

	f.report(new(any), "reject", "p")
	f.requireAt(loaded)
	require.EqualValues(t, 8, f.Int("SELECT count(*) FROM georefresh.dead_letter WHERE rejected"))
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.queue"))
}

func TestSwappedUniqueValues(t *testing.T) {
	f := open(t, tenRows+`
		CREATE SCHEMA live;
		CREATE TABLE live.t (id integer PRIMARY KEY, name text, geom geometry(Point, 4326));
		CREATE UNIQUE INDEX ON live.t (lower(name))`, "")
	loaded := f.change("")
	// 1 and 2 swap by way of the value that 3 has given up.
	f.change("UPDATE t SET name = 'spare' WHERE id = 3")
	f.change("UPDATE t SET name = 'n3' WHERE id = 1")
	f.change("UPDATE t SET name = 'n1' WHERE id = 2")
	f.change("UPDATE t SET name = 'n2' WHERE id = 1; UPDATE t SET name = 'n' || id + 1 WHERE id >= 7")

	f.configure("", "batch: {rows: 2}") // so that the rows of the shift wait for each other
	require.Zero(t, f.backTo(loaded).RowsFailed)

	// A row that the target refuses now costs that row.
	f.configure("", "")
	f.Exec("ALTER TABLE live.t ADD CHECK (name <> 'n11')")
	result, err := f.Wait(f.startRollback(loaded.batch + 4))
	require.NoError(t, err)
	require.EqualValues(t, 4, result.RowsFailed, "the last of the shift, and the three behind it")
	require.Len(t, result.Warnings, 2)
	require.Equal(t, []string{"n2", "n1", "spare"}, f.Texts("SELECT name FROM live.t WHERE id <= 3 ORDER BY id"))
}

func TestEditsOfTheDefinition(t *testing.T) {
	f := open(t, tenRows+"ALTER TABLE t ADD size integer DEFAULT 1", "on_schema_change: add")
	loaded := f.change("")
	f.configure(", where: id > 2", "on_schema_change: add")
	f.change("")
	f.configure(", where: id > 3", "on_schema_change: add") // which the rollback must not adopt
	f.backTo(loaded)
	require.EqualValues(t, 2, f.Int("SELECT definition FROM georefresh.pipeline"))

	f.configure("", "on_schema_change: add")
	f.resume()
	f.change("ALTER TABLE t ADD note text DEFAULT 'new', ALTER size TYPE numeric(12, 2); UPDATE t SET size = 1.5, name = 'bad'")
	_, err := f.Wait(f.startRollback(loaded.batch))
	require.NoError(t, err)
	f.RequireSame("SELECT i, 'n' || i, 1.00, NULL, true FROM generate_series(1, 10) i", "SELECT id, name, size, note, is_active FROM live.t")

	f.resume()
	f.Exec("ALTER TABLE t DROP size")
	dropped := f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	require.Contains(t, f.refused(loaded.batch),
		fmt.Sprintf(`the column "size" was dropped or renamed; the earliest that it can go back to is batch %d`, dropped.LastBatch))
}

// The inbox has forgotten the delete by the time it is undone, and a new baseline empties the queue.
func TestAnUndoneDeleteOutlastsABaseline(t *testing.T) {
	t.Parallel()
	f := fixture{rig.New(t)}
	deliver := func(name, rows string) {
		require.NoError(t, os.WriteFile(filepath.Join(f.Dir, name), []byte("id,op,lon,lat\n"+rows), 0o600))
	}
	const settings = "p:\n\tsource: {files: '*.csv', contents: changes, key: [id], operation: op, settle: 0s%s}\n\ttarget: {table: live.t, deletes: hard}"
	f.Configure(fmt.Sprintf(settings, ""))
	f.StartWorker()
	deliver("1.csv", "1,insert,1,1\n2,insert,2,2\n")
	loaded := f.change("")
	deliver("2.csv", "1,delete,,\n")
	f.change("")
	require.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.inbox_row"))

	f.backTo(loaded)
	f.Configure(fmt.Sprintf(settings, ", where: id > 0"))
	f.resume()
	f.Refresh("p")
	require.Equal(t, []string{"2"}, f.Texts("SELECT id FROM live.t"))
	require.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.inbox_row"))
}

func TestGatesLetARollbackPass(t *testing.T) {
	f := open(t, tenRows, "")
	loaded := f.change("")
	f.change("UPDATE t SET geom = ST_Point(id, 50, 4326) WHERE id <= 2")
	const gate = "gates: [{type: extent, bbox: [0, %d, 20, %d]}]"
	f.configure("", fmt.Sprintf(gate, 40, 60))
	f.backTo(loaded)

	f.configure("", fmt.Sprintf(gate, 0, 20))
	f.resume()
	require.Contains(t, f.RefreshFails("p"), "held")
	f.report(new(any), "reject", "p")
	f.requireAt(loaded)

	var retry letters.Retry
	f.report(&retry, "dlq", "retry", "p", "--all")
	require.Equal(t, letters.Retry{Rejected: 2}, retry)
	require.Contains(t, f.CLI("dlq", "retry", "p", "1").Stderr, "held")
	f.report(new(any), "approve", "p")
	require.Equal(t, []string{"50", "10"}, f.Texts("SELECT ST_Y(geom) FROM live.t WHERE id <= 2 ORDER BY id"))
	require.Equal(t, []string{"{2}"}, f.Texts("SELECT key FROM georefresh.dead_letter"))
}
