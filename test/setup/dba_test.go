package setup

import (
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/testenv"
)

// script returns the output of `check --sql`, which must end with that status.
func (f fixture) script(status int, args ...string) string {
	f.T.Helper()
	out := f.CLI(append([]string{"check", "--sql"}, args...)...)
	require.Equal(f.T, status, out.Status, out.Stdout+out.Stderr)
	return out.Stdout
}

// runAsDBA runs a script through psql, or through the driver where the servers came without one on PATH.
func runAsDBA(t *testing.T, db *testenv.DB, script string) {
	t.Helper()
	psql, err := exec.LookPath("psql")
	if err != nil {
		db.Exec(script)
		return
	}
	cmd := exec.CommandContext(t.Context(), psql, "--no-psqlrc", "--set=ON_ERROR_STOP=1", db.URL)
	cmd.Stdin = strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", out, script)
}

// requireFollows requires a first refresh to load three rows of source, and the next to see an update and a delete.
func (f fixture) requireFollows(pipeline string, source *testenv.DB, table string) {
	f.T.Helper()
	require.EqualValues(f.T, 3, f.Refresh(pipeline).Inserted)
	source.Exec("UPDATE " + table + " SET name = 'new' WHERE id = 1; DELETE FROM " + table + " WHERE id = 2")
	result := f.Refresh(pipeline)
	require.Equal(f.T, [2]int64{1, 1}, [2]int64{result.Updated, result.Deleted})
}

func TestDBASetsUpARoleWithNoRights(t *testing.T) {
	f := setup(t, "ALTER TABLE t ENABLE ROW LEVEL SECURITY")
	f.Exec("REVOKE TEMPORARY ON DATABASE " + f.Name + " FROM PUBLIC")
	role := f.asNewRole()
	f.Configure(plain + "\nq: {source: {table: t}, target: {table: live.q}}")

	found := f.check(2)
	for _, right := range []string{"no SELECT", "BYPASSRLS", "does not own public.t", "no CREATE on the database", "no TEMPORARY"} {
		found.require(t, check.Error, right, "check --sql")
	}
	script := f.script(0)
	address, err := url.Parse(f.DatabaseURL)
	require.NoError(t, err)
	password, _ := address.User.Password()
	require.NotContains(t, script, password)

	runAsDBA(t, f.DB, script)
	f.check(0)
	f.StartWorker()
	f.requireFollows("p", f.DB, "t")
	require.EqualValues(t, 2, f.Refresh("q").Inserted)

	require.Empty(t, f.check(0))
	require.Contains(t, f.script(0), "Nothing is missing")
	require.Equal(t, "f", f.Text(`
		SELECT rolsuper OR has_database_privilege(oid, current_database(), 'CREATE') OR has_table_privilege(oid, 't', 'UPDATE, TRIGGER')
			OR EXISTS (SELECT FROM pg_namespace WHERE nspowner = r.oid)
		FROM pg_roles r WHERE rolname = $1`, role))
}

func TestDBASetsUpTwoDatabases(t *testing.T) {
	f := setup(t, "DROP TABLE t; DROP EXTENSION postgis")
	source := testenv.NewDB(t)
	source.Exec(createT)
	_, sourceURL := source.NewRole()
	f.asNewRole()
	f.Configure("p: {source: {table: t, database: '" + sourceURL + "'}, target: {table: live.t}}")
	f.check(2).require(t, check.Error, "no PostGIS")

	both := f.script(0)
	require.Contains(t, both, "-- georefresh set-up for the source database, "+source.Name)
	require.Contains(t, both, "-- georefresh set-up for the target database, "+f.Name)
	forSource, forTarget := f.script(0, "--part", "source"), f.script(0, "--part", "target")
	require.NotContains(t, forSource, "CREATE EXTENSION")
	require.NotContains(t, forTarget, "TRIGGER")

	_, err := source.Pool.Exec(t.Context(), forTarget)
	require.ErrorContains(t, err, "this part is for another database")
	runAsDBA(t, source, forSource)
	runAsDBA(t, f.DB, forTarget)
	f.StartWorker()
	f.requireFollows("p", source, "t")
}

func TestDBAAdaptsATargetOfAnotherOwner(t *testing.T) {
	f := setup(t, "CREATE TABLE map (fid serial, id bigint, geom geometry(Point, 4326))")
	f.asNewRole()
	f.Configure("p: {source: {table: t}, target: {table: map}}")
	found := f.check(2)
	found.require(t, check.Error, "may not read and write the target")
	found.require(t, check.Error, "needs altering")
	found.require(t, check.Error, "map_fid_seq")

	runAsDBA(t, f.DB, f.script(0))
	f.check(0).require(t, check.Warning, "cannot rebuild its indexes")
	f.StartWorker()
	f.requireFollows("p", f.DB, "t")
}

func TestDBAHandsOverWhatAnotherRoleSetUp(t *testing.T) {
	f := setup(t, "")
	f.Configure("p: {source: {table: t}, target: {table: map}}")
	stop := f.StartWorker()
	f.Refresh("p")
	stop()

	f.asNewRole()
	f.Configure("p: {source: {table: t}, target: {table: map}}")
	found := f.check(2)
	found.require(t, check.Error, "the state's tables")
	found.require(t, check.Error, "the audit table")
	runAsDBA(t, f.DB, f.CLI("check", "--sql").Stdout)

	f.check(0)
	f.StartWorker()
	f.Exec("DELETE FROM t WHERE id = 1")
	require.EqualValues(t, 1, f.Refresh("p").Deleted)
}

func TestDBAIsToldWhenASecondRoundIsNeeded(t *testing.T) {
	const table = `"a b"."t:x
DROP TABLE t; --"`
	f := setup(t, `CREATE SCHEMA "a b"; CREATE TABLE `+table+` (LIKE t INCLUDING ALL); INSERT INTO `+table+` TABLE t`)
	f.asNewRole()
	f.Configure(`p: {source: {table: "\"a b\".\"t:x\nDROP TABLE t; --\""}, target: {table: "live.\"u\nDROP TABLE t; --\""}}`)

	first := f.script(2)
	require.Contains(t, first, "-- Not complete")
	runAsDBA(t, f.DB, first)
	runAsDBA(t, f.DB, f.script(0))
	f.StartWorker()
	f.requireFollows("p", f.DB, table)
	require.EqualValues(t, 3, f.Int("SELECT count(*) FROM t"), "a name stays a name, also in a comment")
}
