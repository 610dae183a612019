package refresh

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	pipelines "github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

func TestAnEditLeadsToABackfill(t *testing.T) {
	f := setup(t, "ALTER TABLE t ALTER geom TYPE geometry(Point, 4326), ADD code text;"+fill(1, 6)+"UPDATE t SET code = 'c' || id", byTrigger)
	f.Refresh("p")
	f.Exec("GRANT SELECT ON live.t_active TO PUBLIC")
	const all = "SELECT * FROM live.t_active"
	for _, edit := range []struct {
		source string
		more   []string
		want   string
	}{
		{byTrigger + ", where: id > 2", nil, "SELECT * FROM t WHERE id > 2"},
		{byTrigger, []string{"transform: {expressions: {twice: id * 2}}"}, "SELECT *, id * 2 FROM t"},
		{byTrigger, []string{"transform: {expressions: {twice: name || name}}"}, "SELECT *, name || name FROM t"},
		{byTrigger, []string{"target: {table: live.t, srid: 3857}"}, "SELECT id, name, ST_Transform(geom, 3857), updated_at, code FROM t"},
		{byTrigger, []string{"transform: {exclude: [name], rename: {id: fid, geom: shape}}"}, "SELECT id, geom, updated_at, code FROM t"},
		{byTrigger + ", key: [code]", nil, "SELECT id, geom, updated_at, code, name FROM t"},
		{byWatermark, nil, "SELECT id, geom, updated_at, code, name FROM t"},
	} {
		f.configure(edit.source, edit.more...)
		require.Equal(t, []string{"the whole source was read, because its definition was edited"}, f.Refresh("p").Warnings, edit)
		f.RequireSame(edit.want, all)
		f.Exec("UPDATE t SET name = name || '!' WHERE id = 5")
		f.refresh(counts{Batches: 1, Updated: 1})
		f.RequireSame(edit.want, all)
	}
	require.Equal(t, "t", f.Text("SELECT has_table_privilege('public', 'live.t_active', 'SELECT')"))
	require.Zero(t, f.triggers(), "the captures of earlier definitions are gone")
}

func TestSwitchingBetweenSoftAndHardDeletes(t *testing.T) {
	f := setup(t, fill(1, 3), byTrigger)
	f.Refresh("p")
	f.Exec("DELETE FROM t WHERE id = 1")
	f.Refresh("p")
	f.configure(byTrigger, "target: {table: live.t, deletes: hard}")
	f.Refresh("p")
	require.Equal(t, []string{"2", "3"}, f.Texts("SELECT id FROM live.t ORDER BY id"))
	f.configure(byTrigger)
	f.Exec("DELETE FROM t WHERE id = 2")
	f.Refresh("p")
	f.requireActive("3")
}

func TestOtherSettingsNeedNoBackfill(t *testing.T) {
	f := setup(t, fill(1, 3), byTrigger)
	f.Refresh("p")
	f.configure(byTrigger, "batch: {rows: 5}", "schedule: 1h", "tiles: {maxzoom: 3}", "transform: {slow: {vertices: 9}}")
	f.refresh(counts{})
}

func TestANewSourceColumnIsNotCopiedUnasked(t *testing.T) {
	f := setup(t, fill(1, 2), byTrigger)
	f.Refresh("p")
	f.Exec("ALTER TABLE t ADD private text DEFAULT 'x'; UPDATE t SET name = 'new' WHERE id = 1")
	f.refresh(counts{Batches: 1, Updated: 1})
	f.configure(byTrigger + ", where: id > 0")
	f.backfill()
	f.RequireSame("SELECT id, name, geom, updated_at FROM t", "SELECT * FROM live.t_active")

	f.configure(byTrigger, "transform: {columns: [name, updated_at, private]}")
	f.refresh(counts{Batches: 1, Updated: 2})
	f.RequireSame("SELECT * FROM t", "SELECT * FROM live.t_active")
}

func TestAWorkerWithTheOldFileDoesNotUndoAnEdit(t *testing.T) {
	t.Parallel()
	f := fixture{Rig: rig.New(t)}
	f.Exec(createT + ";" + fill(1, 4))
	edited := filepath.Join(f.Dir, "edited.yml")
	f.configure(byTrigger)
	f.ConfigureAt(edited, pipeline(byTrigger+", where: id % 2 = 0"))
	refreshWith := func(file string) {
		defer f.StartWorkerAt(file)()
		f.Refresh("p")
	}
	refreshWith(f.ConfigFile)
	refreshWith(edited)
	f.requireActive("2", "4")

	f.Exec(fill(5, 6))
	refreshWith(f.ConfigFile)
	f.requireActive("2", "4", "6")
	require.Contains(t, f.Log(), "older than the pipeline's definition")

	// Going back on purpose: by a backfill that names the old definition, or by writing a file anew.
	old, err := config.Load(f.ConfigFile)
	require.NoError(t, err)
	f.StartWorker()
	f.Backfill(workflows.BackfillInput{Pipeline: "p", Definition: old.Pipelines["p"].Definition().Hash()})
	f.requireConverged()
	f.configure(byTrigger + ", where: id % 2 = 0")
	f.Refresh("p")
	f.requireActive("2", "4", "6")
}

func TestAnEditThatStoredRowsDoNotFitChangesNothing(t *testing.T) {
	f := setup(t, fill(1, 2), byTrigger)
	f.Refresh("p")
	for edit, says := range map[string]string{
		"transform: {types: {name: integer}}":    `invalid input syntax for type integer: "n1"`,
		"transform: {types: {name: varchar(1)}}": "value too long",
	} {
		f.configure(byTrigger, edit)
		require.Contains(t, f.RefreshFails("p"), says)
		f.requireConverged()
	}
	f.Exec("CREATE VIEW mine AS TABLE live.t_active")
	f.configure(byTrigger, "transform: {exclude: [name]}")
	require.Contains(t, f.RefreshFails("p"), "view mine depends on view live.t_active")

	f.configure(byTrigger)
	f.refresh(counts{})
}

func TestRenamingOurOwnColumnsKeepsTheirValues(t *testing.T) {
	f := setup(t, fill(1, 2), byTrigger)
	f.Refresh("p")
	f.Exec("DELETE FROM t WHERE id = 2")
	f.Refresh("p")
	before := f.Texts("SELECT (id, is_active, batch_id) FROM live.t ORDER BY id")
	f.configure(byTrigger, "target: {table: live.t, active_column: shown, batch_column: written_by}")
	f.Refresh("p")
	require.Equal(t, before, f.Texts("SELECT (id, shown, written_by) FROM live.t ORDER BY id"))
	f.requireConverged()
}

func TestASwappedSourceColumnIsReadAgain(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, fill(1, 2), source)
		f.Refresh("p")
		f.Exec("ALTER TABLE t RENAME name TO old; ALTER TABLE t ADD name text DEFAULT 'new'")
		require.Contains(t, f.RefreshFails("p"), `the column "name" of the source table public.t is not the one that was read before`)
		f.backfill()
		f.requireConverged()

		// One that is not copied may still be in the condition.
		f.Exec("ALTER TABLE t DROP old; ALTER TABLE t ADD old text")
		require.Contains(t, f.Refresh("p").Warnings[0], `the column "old" of public.t was replaced`)

		f.Exec("ALTER TABLE t DROP name")
		require.Contains(t, f.backfill().Warnings[0], `the column "name" has left the source`)
	})
}

func TestABackfillFollowsRenamedSourceColumns(t *testing.T) {
	f := setup(t, fill(1, 2), byTrigger)
	f.Refresh("p")
	f.Exec("ALTER TABLE t RENAME id TO gid; ALTER TABLE t RENAME name TO title; ALTER TABLE t RENAME geom TO shape; DELETE FROM t WHERE gid = 1")
	require.Contains(t, f.RefreshFails("p"), "to follow a rename")
	require.Empty(t, f.backfill().Warnings)
	f.RequireSame("SELECT gid, title, shape FROM t", "SELECT gid, title, shape FROM live.t_active")
	require.EqualValues(t, 1, f.triggers())
}

func TestAnOldFileThatNeverRanDoesNotUndoAnEdit(t *testing.T) {
	t.Parallel()
	f := fixture{Rig: rig.New(t)}
	f.Exec(createT + ";" + fill(1, 4))
	old := filepath.Join(f.Dir, "old.yml")
	f.ConfigureAt(old, pipeline(byTrigger+", where: id = 1"))
	f.configure(byTrigger)
	stop := f.StartWorker()
	f.Refresh("p")
	stop()

	f.StartWorkerAt(old)
	f.refresh(counts{})
	f.ConfigureAt(old, pipeline(byTrigger+", where: id = 1")) // deployed anew, but the caller has the right file
	_, err := f.Wait(f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p", Definition: f.Text("SELECT hash FROM georefresh.definition")}))
	require.NoError(t, err)
	f.requireConverged()
}

func (f fixture) triggers() int64 {
	return f.Int("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'georefresh%'")
}

func TestNoTriggerIsLeftBehind(t *testing.T) {
	f := setup(t, fill(1, 2), byTrigger)
	f.Refresh("p")
	f.Exec("ALTER TABLE t ADD code serial UNIQUE")
	f.configure(byTrigger + ", key: [code]")
	require.Contains(t, f.RefreshFails("p"), `has rows, and no column "code" to match them by`)
	require.EqualValues(t, 1, f.triggers(), "the failed edit's own is gone")

	reader := f.Begin()
	exec(t, reader, "SELECT FROM t")
	f.configure(byWatermark)
	f.Refresh("p")
	require.EqualValues(t, 1, f.triggers(), "a reader is in the way")
	require.NoError(t, reader.Rollback(t.Context()))
	f.Exec("UPDATE georefresh.footprint SET noted_at = now() - interval '1 hour';" + fill(3, 3))
	f.Refresh("p")
	require.Zero(t, f.triggers())
}

func TestAColumnThatIsLeftOutLeavesTheMapOrIsNamed(t *testing.T) {
	t.Parallel()
	t.Run("our table, under a new pipeline", func(t *testing.T) {
		f := setup(t, fill(1, 2), byTrigger)
		f.Refresh("p")
		f.with(func(_ *pipelines.Runtime, p *pipelines.Pipeline) error { return p.Remove(t.Context()) })
		f.refresh(counts{Batches: 1, Unchanged: 2})
		f.configure(byTrigger, "transform: {exclude: [name]}")
		f.Refresh("p")
		f.RequireSame("SELECT id, geom, updated_at FROM t", "SELECT * FROM live.t_active")
	})
	t.Run("the user's table", func(t *testing.T) {
		f := setup(t, ownTarget+fill(1, 2), byTrigger)
		f.Refresh("p")
		f.configure(byTrigger, "transform: {exclude: [name]}")
		require.Contains(t, f.Refresh("p").Warnings[0], `the column "name" is not copied, and stays in live.t`)
	})
}
