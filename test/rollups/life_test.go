package rollups

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/workflows"
)

// twelve has three kinds of four rows each. The row i has i people, and lies at longitude i.
const twelve = `
	CREATE TABLE t (id integer PRIMARY KEY, kind text, people integer, geom geometry);
	INSERT INTO t SELECT i, 'k' || i % 3, i, ST_Point(i, 1, 4326) FROM generate_series(1, 12) i;`

const (
	byKind     = "{table: live.kinds, group_by: {kind: kind}, measures: {n: count(*), share: sum(120 / people), most: max(people)}}"
	wantByKind = "SELECT kind, count(*), sum(120 / people), max(people) FROM live.t_active GROUP BY 1"
)

func TestBadRowsAndHandEdits(t *testing.T) {
	t.Parallel()
	f := setup(t, twelve)
	f.configure(byKind)
	f.StartWorker()
	f.Refresh("p")
	r := f.open(f.ConfigFile)
	look, repair := workflows.VerifyInput{Pipeline: "p"}, workflows.VerifyInput{Pipeline: "p", Repair: true}

	// A row that the rollup cannot count costs that row, and a group whose totals stay is not written.
	const versions = "SELECT xmin FROM live.kinds WHERE kind <> 'k0' ORDER BY kind"
	before := f.Texts(versions)
	f.Exec(`UPDATE t SET people = 0 WHERE id = 1; UPDATE t SET kind = repeat('x', 3000) WHERE id = 4;
		UPDATE t SET geom = ST_Point(0, 0, 4326) WHERE id = 2; DELETE FROM t WHERE id = 12`)
	dry, err := preview.Run(t.Context(), r, "p", func(int64) {})
	require.NoError(t, err)
	require.EqualValues(t, 2, dry.RowsFailed)
	require.EqualValues(t, 2, f.Refresh("p").RowsFailed)
	require.Equal(t, []string{
		"the rollup live.kinds cannot count the row: division by zero",
		"the rollup live.kinds cannot count the row: a group and its value have 3000 bytes, and may have 2000",
	}, f.Texts("SELECT reason FROM georefresh.dead_letter ORDER BY key"))
	require.Equal(t, before, f.Texts(versions))
	f.RequireSame(wantByKind, "TABLE live.kinds")

	// Only the rollup is wrong.
	f.Exec("UPDATE live.kinds SET n = 9 WHERE kind = 'k0'; UPDATE live.kinds SET kind = NULL WHERE kind = 'k1'")
	found := f.Verify(look)
	require.True(t, found.Drifting)
	require.Equal(t, []workflows.VerifiedRollup{{Table: "live.kinds", Groups: 3, Missing: 1, Extra: 1, Different: 1}}, found.Rollups)
	s, err := status.Of(t.Context(), r, "p")
	require.NoError(t, err)
	require.Equal(t, []string{"live.kinds"}, s.Verification.Rollups)
	require.False(t, f.Verify(repair).Drifting)
	f.RequireSame(wantByKind, "TABLE live.kinds")

	// A repair and a backfill take out rows that were never counted, one of which cannot be.
	const edit = "UPDATE live.t SET people = 2 WHERE id = 8; UPDATE live.t SET people = 0 WHERE id = 3; DELETE FROM live.t WHERE id = 5"
	f.Exec(edit)
	require.False(t, f.Verify(repair, "different 8", "different 3", "missing 5").Drifting)
	f.RequireSame(wantByKind, "TABLE live.kinds")
	f.Exec(edit)
	f.Backfill(workflows.BackfillInput{Pipeline: "p", Where: "id < 10"})
	f.RequireSame(wantByKind, "TABLE live.kinds")

	// A refresh that does so leaves a count below zero, which the next one notices.
	f.Exec("UPDATE live.t SET kind = 'other' WHERE id = 9; DELETE FROM t WHERE id = 9")
	f.Refresh("p")
	require.Contains(t, strings.Join(f.Refresh("p").Warnings, ""), "is counted anew")
	f.RequireSame(wantByKind, "TABLE live.kinds")

	f.Exec("DROP TABLE live.kinds")
	require.True(t, f.Verify(repair).Rollups[0].Unsound)
	f.RequireSame(wantByKind, "TABLE live.kinds")

	// The target is dropped; and then one of its columns is widened.
	f.Exec("DROP TABLE live.t CASCADE; DELETE FROM t WHERE id IN (1, 4, 7)")
	f.Refresh("p")
	f.RequireSame(wantByKind, "TABLE live.kinds")
	f.Exec("ALTER TABLE t ALTER people TYPE bigint; UPDATE t SET people = 5e12 WHERE id = 2")
	f.Refresh("p")
	require.Equal(t, "kind text, n bigint, share numeric, most bigint", f.columns("live.kinds"))
	f.RequireSame(wantByKind, "TABLE live.kinds")
}

func TestARollbackRestoresARowThatARollupCannotCount(t *testing.T) {
	t.Parallel()
	f := setup(t, twelve+"UPDATE t SET people = 0 WHERE id = 1")
	f.configure()
	stop := f.StartWorker()
	to := f.Refresh("p").LastBatch
	stop()
	f.configure(byKind)
	f.StartWorker()
	f.Exec("UPDATE t SET people = 1 WHERE id = 1")
	f.Refresh("p")

	_, err := f.Wait(f.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &to}))
	require.NoError(t, err)
	require.Zero(t, f.Int("SELECT people FROM live.t WHERE id = 1"))
	f.RequireSame("SELECT kind, count(*), sum(120 / people), max(people) FROM t WHERE id > 1 GROUP BY 1", "TABLE live.kinds")
}

func TestEditsAndOldFiles(t *testing.T) {
	t.Parallel()
	f := setup(t, twelve+`CREATE SCHEMA live; CREATE TABLE live.t AS TABLE t; CREATE TABLE live.mine (n bigint)`)
	f.configure(byKind)
	old := filepath.Join(f.Dir, "old.yml")
	f.configureAt(old)
	require.NoError(t, os.Chtimes(old, time.Time{}, time.Now().Add(-time.Hour)))
	r := f.open(f.ConfigFile)
	findings := func() (text string) {
		report, err := check.Run(t.Context(), r)
		require.NoError(t, err)
		for _, finding := range report.Findings {
			text += string(finding.Level) + ": " + finding.Message + "\n"
		}
		return text
	}
	f.configure("{table: live.odd, regions: {table: t, key: kind}, measures: {n: count(*)}}")
	require.Regexp(t, "(?s)warning: some regions in public.t share a key.*have no polygon", findings())
	f.configure(byKind)
	require.Contains(t, findings(), "change: the next run fills the rollup live.kinds")
	f.adopt(r, byKind)
	f.RequireSame(wantByKind, "TABLE live.kinds")
	require.NotContains(t, findings(), "rollup")

	_, notes, err := f.tend(f.open(old))
	require.NoError(t, err)
	require.Contains(t, notes, "older than the rollups in force")
	require.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.rollup"))

	// An edit keeps the table, and a view of the columns that stay.
	f.Exec("CREATE VIEW live.mine_too AS SELECT kind FROM live.kinds")
	const finer = "{table: live.kinds, group_by: {kind: kind, even: id % 2 = 0}, measures: {z: min(id), a: sum(1 / (id - 3))}}"
	const wantFiner = "SELECT kind, id % 2 = 0, min(id), sum(1 / (id - 3)) FROM t WHERE id <> 3 GROUP BY 1, 2"
	_, notes = f.adopt(r, finer)
	require.Contains(t, notes, "leaves out rows of the target for which its SQL fails")
	require.Contains(t, notes, "division by zero")
	require.Equal(t, "kind text, even boolean, z integer, a bigint", f.columns("live.kinds"))
	f.RequireSame(wantFiner, "TABLE live.kinds")

	f.Exec("ALTER TABLE live.kinds DROP z")
	f.adopt(r, finer)
	f.RequireSame(wantFiner, "TABLE live.kinds")

	// An edit that fails changes nothing.
	for rollup, says := range map[string]string{
		"{table: live.mine, measures: {n: count(*)}}":  "georefresh did not make it",
		"{table: live.kinds, measures: {n: count(*)}}": "view live.mine_too depends on column kind",
	} {
		f.configure(rollup)
		_, _, err = f.tend(r)
		require.ErrorContains(t, err, says)
		f.RequireSame(wantFiner, "TABLE live.kinds")
	}

	const state = `SELECT count(*) FROM pg_class WHERE relname ~ '^rollup_\d'`
	f.configure()
	require.Contains(t, findings(), "stops keeping it")
	_, notes = f.adopt(r)
	require.Contains(t, notes, "live.kinds has left the configuration")
	require.Zero(t, f.Int(state))

	p, _ := f.adopt(r, byKind)
	f.RequireSame(wantByKind, "TABLE live.kinds")
	require.NoError(t, p.Remove(t.Context()))
	require.Zero(t, f.Int(state))
	f.RequireSame(wantByKind, "TABLE live.kinds")
}

func TestRegionsOfAnotherPipelineForAPlainRole(t *testing.T) {
	t.Parallel()
	f := setup(t, twelve+`
		CREATE TABLE areas (id integer PRIMARY KEY, code text, geom geometry);
		INSERT INTO areas SELECT i, 'a' || i, ST_MakeEnvelope(i * 4 - 3.5, 0, i * 4 + 0.5, 2, 4326) FROM generate_series(1, 3) i`)
	role, url := f.NewRole()
	f.Exec("GRANT CREATE ON DATABASE " + f.Name + " TO " + role + "; ALTER TABLE t OWNER TO " + role + "; ALTER TABLE areas OWNER TO " + role)
	f.DatabaseURL = url
	f.others = "areas: {source: {table: areas}, target: {table: live.areas, srid: 3857}, tiles: {maxzoom: 1}}"
	f.configure("{table: live.by_area, regions: {table: live.areas, key: code}, measures: {people: sum(people)}}")
	f.StartWorker()
	warnings := func() string { return strings.Join(f.Refresh("p").Warnings, "\n") }
	totals := func() string {
		return f.Text("SELECT string_agg(format('%s=%s', region, people), ' ' ORDER BY region) FROM live.by_area")
	}
	alone, err := f.Wait(f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p", Only: true}))
	require.NoError(t, err)
	require.Contains(t, strings.Join(alone.Warnings, ""), "waits for its regions live.areas")
	require.Empty(t, warnings())
	require.Equal(t, "a1=10 a2=26 a3=42", totals())
	require.Equal(t, "region text, people bigint, geom geometry(MultiPolygon,4326)", f.columns("live.by_area"))

	const untouched = "SELECT xmin FROM live.by_area WHERE region = 'a1'"
	before := f.Text(untouched)
	f.Exec("DELETE FROM areas WHERE id = 3; UPDATE areas SET geom = ST_MakeEnvelope(4.5, 0, 9.5, 2, 4326) WHERE id = 2")
	require.Empty(t, warnings())
	require.Equal(t, "a1=10 a2=35 =33", totals())
	require.Equal(t, before, f.Text(untouched))

	// Regions that make no sense do not stop the features.
	f.Exec("UPDATE live.areas SET code = 'a1'; UPDATE t SET people = 109 WHERE id = 9")
	require.Contains(t, warnings(), `several of its regions in live.areas have the key "a1"`)
	require.Equal(t, "a1=10 a2=135 =33", totals())
}
