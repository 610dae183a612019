// Package setup tests the commands that get a user started, through the real binary and on real servers.
package setup

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const createT = `
	CREATE TABLE t (id bigint PRIMARY KEY, name text, geom geometry(Point, 4326), updated_at timestamptz DEFAULT now());
	INSERT INTO t (id, name, geom) SELECT i, 'n' || i, ST_Point(i, i, 4326) FROM generate_series(1, 3) i;`

// plain is the pipeline p, from the table t to live.t.
const plain = "p: {source: {table: t}, target: {table: live.t}}"

// fixture is a rig whose database has the table t.
type fixture struct{ *rig.Rig }

func setup(t *testing.T, sql string) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(createT + sql)
	return f
}

// asNewRole makes the configurations from now on use a role with no rights, and returns its name.
func (f fixture) asNewRole() (role string) {
	role, f.DatabaseURL = f.NewRole()
	return role
}

type findings []check.Finding

// check runs the command, which must end with that status.
func (f fixture) check(status int, args ...string) findings {
	f.T.Helper()
	out := f.CLI(append([]string{"check", "--json"}, args...)...)
	require.Equal(f.T, status, out.Status, out.Stdout+out.Stderr)
	var report check.Report
	require.NoError(f.T, json.Unmarshal([]byte(out.Stdout), &report), out.Stdout)
	return report.Findings
}

func (all findings) find(level check.Level, parts ...string) int {
	return slices.IndexFunc(all, func(f check.Finding) bool {
		text := f.Message + strings.Join(f.SQL, ";")
		return f.Level == level && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	})
}

// require requires one finding to have all the parts, in its message or its SQL.
func (all findings) require(t testing.TB, level check.Level, parts ...string) {
	t.Helper()
	require.GreaterOrEqual(t, all.find(level, parts...), 0, "no %s has %q among %+v", level, parts, all)
}

// catalog describes all that is defined in a database, with who may use it.
func catalog(db *testenv.DB) []string {
	return db.Texts(`
		SELECT concat_ws(' ', oid::regclass, relfilenode, relnatts, relowner, relacl) FROM pg_class
		UNION ALL SELECT concat_ws(' ', nspname, nspacl) FROM pg_namespace
		UNION ALL SELECT concat_ws(' ', tgname, tgenabled) FROM pg_trigger
		UNION ALL SELECT oid::text FROM pg_proc
		UNION ALL SELECT extname FROM pg_extension
		ORDER BY 1`)
}
