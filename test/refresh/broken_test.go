package refresh

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

// Each fault leaves the capture unable to tell what changed. The run must say so
// and write nothing, and a backfill must mend it.
func TestABrokenCaptureIsNamedAndMended(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ source, sql, says string }{
		"trigger dropped":  {byTrigger, "DROP TRIGGER %[1]s ON t", "is missing"},
		"trigger disabled": {byTrigger, "ALTER TABLE t DISABLE TRIGGER %[1]s", "is disabled"},
		"loaded with triggers off": {byTrigger,
			"ALTER TABLE t DISABLE TRIGGER ALL; UPDATE t SET name = 'x'; ALTER TABLE t ENABLE TRIGGER ALL", "was disabled"},
		"audit table dropped": {byTrigger, "DROP FUNCTION %[2]s CASCADE; DROP TABLE %[2]s", "is missing"},
		"older backup":        {byTrigger, "UPDATE %[2]s_readers SET tick = tick - 1", "restored from a backup"},
		"dump restored": {byWatermark,
			"ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old INCLUDING ALL); INSERT INTO t SELECT * FROM old WHERE id < 3", "restored from a backup"},
		"column dropped": {byWatermark, "ALTER TABLE t DROP extra", `lost its column "extra"`},
		"column retyped": {byTrigger, "ALTER TABLE t ALTER extra TYPE text", `"extra" of the source table public.t has changed from integer to text`},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, "ALTER TABLE t ADD extra int DEFAULT 7;"+fill(1, 3), tc.source)
			f.Refresh("p")
			f.Exec(fill(4, 4))
			f.Refresh("p")

			var trigger, audit string
			if tc.source == byTrigger {
				trigger, audit = f.Text("SELECT tgname FROM pg_trigger WHERE tgname LIKE 'georefresh%'"), f.auditTable()
			}
			f.Exec(fmt.Sprintf(tc.sql+"; -- %[1]s %[2]s", trigger, audit))
			f.Exec(fill(5, 5))
			for range 2 {
				message := f.RefreshFails("p")
				require.Contains(t, message, tc.says)
				require.Contains(t, message, "georefresh backfill p")
			}
			f.requireActive("1", "2", "3", "4")
			require.Contains(t, f.Text("SELECT failure FROM georefresh.pipeline"), tc.says)

			f.backfill()
			f.RequireSame("SELECT * FROM t", "SELECT * FROM live.t_active")
			f.Exec(fill(6, 6))
			f.refresh(counts{Batches: 1, Inserted: 1})
			require.Empty(t, f.Text("SELECT failure FROM georefresh.pipeline"))
		})
	}
}

func TestATriggerThatWasOffForAWhileLeadsToABaseline(t *testing.T) {
	f := setup(t, fill(1, 3), byTrigger)
	f.Refresh("p")
	trigger := f.Text("SELECT tgname FROM pg_trigger WHERE tgname LIKE 'georefresh%'")
	f.Exec("ALTER TABLE t DISABLE TRIGGER " + trigger + "; DELETE FROM t WHERE id = 2; ALTER TABLE t ENABLE ALWAYS TRIGGER " + trigger)
	require.Contains(t, f.Refresh("p").Warnings[0], "dropped or disabled for a while")
	f.requireActive("1", "3")
}

func TestARestoredTargetCatchesUp(t *testing.T) {
	f := setup(t, fill(1, 3), byTrigger)
	f.Refresh("p")
	f.Exec("CREATE TABLE backup AS SELECT checkpoint FROM georefresh.pipeline;" + fill(4, 4))
	f.Refresh("p")
	f.Exec("UPDATE georefresh.pipeline SET checkpoint = (TABLE backup); DELETE FROM live.t WHERE id = 4")
	require.Contains(t, f.Refresh("p").Warnings[0], "restore of the target")
	f.requireConverged()
}

func TestTheApplicationsWritesSurviveChangesToItsKey(t *testing.T) {
	f := setup(t, "ALTER TABLE t ALTER id TYPE integer;"+fill(1, 1), byTrigger)
	f.Refresh("p")
	// One session, since it is what the session has cached that goes stale.
	f.Exec(fill(2, 2) + `ALTER TABLE t ALTER id TYPE bigint;
		INSERT INTO t (id, geom) VALUES (5000000000, spot(1)); UPDATE t SET id = 3 WHERE id = 2`)
	require.Contains(t, f.Texts("SELECT key FROM "+f.auditTable()), "{5000000000}")
	require.Contains(t, f.Refresh("p").Warnings[0], "from integer to bigint")
	f.requireActive("1", "3", "5000000000")

	f.Exec("ALTER TABLE t RENAME id TO other; DELETE FROM t WHERE other = 1; ALTER TABLE t RENAME other TO id")
	require.Contains(t, f.Refresh("p").Warnings[0], "a key column had another name")
	f.requireConverged()
}

func TestADroppedTargetIsMadeAgain(t *testing.T) {
	f := setup(t, fill(1, 3), byTrigger)
	f.Refresh("p")
	f.Exec("DROP SCHEMA live CASCADE")
	f.refresh(counts{Batches: 1, Inserted: 3})
	f.requireConverged()
}

func TestMistakesInTheConfigurationNameTheirCause(t *testing.T) {
	f := setup(t, "CREATE VIEW v AS TABLE t; CREATE TABLE flat (id int PRIMARY KEY); CREATE TABLE two (id int PRIMARY KEY, a geometry, b geography)", byTrigger)
	for _, tc := range []struct{ source, more, says string }{
		{"table: nowhere", "", "the source table nowhere does not exist; correct source.table"},
		{"table: v", "", "is a view, and has no rows of its own for a trigger; list the tables under it in source.watch"},
		{"table: flat", "", "has no geometry or geography column"},
		{"table: two", "", `several geometry columns: "a", "b"; name one as source.geometry`},
		{"table: t, key: [nope]", "", `has no column "nope"; correct source.key`},
		{"table: t, where: nope > 1", "", `column "nope" does not exist`},
		{"table: t, srid: 987654", "", "SRID 987654 is not in"},
		{"table: t, capture: watermark, updated_at: name", "", "name a timestamp or an increasing integer"},
		{byTrigger, "target: {table: t}", "is both the source and the target"},
		{byTrigger, "target: {table: v}", "the target public.v is not a table"},
		{byTrigger, "transform: {expressions: {x: nope + 1}}", `the expression for "x"`},
		{byTrigger, "transform: {expressions: {id: id + 1}}", "cannot replace the key"},
		{byTrigger, "transform: {rename: {name: id}}", `two columns would be named "id"`},
		{byTrigger, "transform: {rename: {name: batch_id}}", "target.batch_column"},
		{byTrigger, "transform: {exclude: [geom]}", "is the key or the geometry"},
		{byTrigger, "transform: {types: {updated_at: boolean}}", "cannot cast"},
		{byTrigger, "tiles: {properties: [nom]}", `no column "nom"`},
	} {
		f.configure(tc.source, tc.more)
		require.Contains(t, f.RefreshFails("p"), tc.says)
	}
	require.Zero(t, f.triggers(), "a refused pipeline leaves the source alone")
	require.Contains(t, f.RefreshFails("other"), `there is no pipeline "other"`)
	require.Contains(t, f.RefreshFails(""), "names no pipeline")
}

func TestAPipelineThatKeepsFailingDoesNotGrow(t *testing.T) {
	f := setup(t, fill(1, 1), byTrigger, "batch: {rows: 2}")
	f.Refresh("p")
	f.Exec(`CREATE FUNCTION deny() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE insufficient_privilege; END $$;
		CREATE TRIGGER deny BEFORE INSERT ON live.t FOR EACH ROW WHEN (NEW.id = 5) EXECUTE FUNCTION deny();` + fill(2, 7))
	for range 3 {
		f.RefreshFails("p")
	}
	require.Equal(t, "(0,0)", f.Text("SELECT ((SELECT count(*) FROM georefresh.change), (SELECT count(*) FROM georefresh.stage_row))"))
	f.Exec("DROP TRIGGER deny ON live.t")
	f.refresh(counts{Batches: 2, Inserted: 4})
}

func TestARunEndsThoughItsSourceIsReloadedAllTheTime(t *testing.T) {
	f := setup(t, ownTarget+fill(1, 2)+`
		CREATE FUNCTION reload() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN TRUNCATE t; `+fill(1, 2)+` RETURN NULL; END $$;
		CREATE TRIGGER reload AFTER INSERT OR UPDATE ON live.t EXECUTE FUNCTION reload()`, byTrigger)
	// Each batch sets off a reload, so every baseline is out of date by its end.
	f.refresh(counts{Batches: 1, Inserted: 2})
	f.refresh(counts{Batches: 1, Updated: 2})
}

func TestTheRolesStatementTimeoutDoesNotApply(t *testing.T) {
	t.Parallel()
	f := fixture{Rig: rig.New(t)}
	f.Exec(createT + ";" + fill(1, 1))
	f.configure(byTrigger)
	stop := f.StartWorker()
	f.Refresh("p")
	stop()
	f.Exec("ALTER DATABASE " + f.Name + " SET statement_timeout = '2s'")
	f.configure(byTrigger, `transform: {expressions: {nap: "pg_sleep(2.1)::text"}}`)
	f.StartWorker()
	f.refresh(counts{Batches: 1, Updated: 1})
}

func TestAnUnknownInputFieldIsRefused(t *testing.T) {
	f := setup(t, fill(1, 1), byTrigger)
	_, err := f.Wait(f.Start("", "Backfill", map[string]string{"pipeline": "p", "wher": "id = 1"}))
	require.ErrorContains(t, err, `unknown field "wher"`)
}
