// Package logical tests what is peculiar to `capture: logical`, from end to end.
// What all sources share is in test/sources.
package logical

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	createSpot = `CREATE FUNCTION spot(i bigint) RETURNS geometry RETURN ST_Point(i % 3400 / 10.0 - 170, i / 3400 % 1600 / 10.0 - 80, 4326);`
	createT    = "CREATE TABLE t (id bigint PRIMARY KEY, name text, geom geometry);"
)

// fill is the SQL that inserts the rows from one id to another.
func fill(from, to int) string {
	return fmt.Sprintf("INSERT INTO t (id, name, geom) SELECT i, 'n' || i, spot(i) FROM generate_series(%d, %d) i;", from, to)
}

// piped is a pipeline from the table t to live.NAME. more holds further keys of its source.
func piped(name, more string) string {
	return fmt.Sprintf("%s: {source: {table: t, capture: logical, %s}, target: {table: live.%[1]s}, tiles: {maxzoom: 2}}\n", name, more)
}

// fixture is the pipeline p.
type fixture struct{ *rig.Rig }

// setup runs some SQL, and starts a worker.
func setup(t *testing.T, sql, more string) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(createSpot + sql)
	f.Configure(piped("p", more))
	f.StartWorker()
	return f
}

type counts struct{ Inserted, Updated, Deleted, Unchanged int64 }

// refresh requires these counts, of a run that did not read the whole source again.
func (f fixture) refresh(want counts) {
	f.T.Helper()
	got := f.Refresh("p")
	require.Equal(f.T, want, counts{got.Inserted, got.Updated, got.Deleted, got.Unchanged})
	require.Empty(f.T, got.Warnings)
}

// rereads requires a refresh to read the whole source for that reason, and to come out right.
func (f fixture) rereads(reason string) {
	f.T.Helper()
	require.Contains(f.T, fmt.Sprint(f.Refresh("p").Warnings), reason)
	f.requireConverged()
}

// mends requires a refresh to fail with that cause, and a backfill to mend it.
func (f fixture) mends(cause string) {
	f.T.Helper()
	message := f.RefreshFails("p")
	require.Contains(f.T, message, cause)
	require.Contains(f.T, message, "georefresh backfill p")
	f.Backfill(workflows.BackfillInput{Pipeline: "p"})
}

func (f fixture) requireConverged() {
	f.T.Helper()
	f.RequireSame("SELECT id, name, geom FROM t", "SELECT id, name, geom FROM live.p_active")
}

// runtime opens the configuration as a command would.
func (f fixture) runtime() *pipeline.Runtime {
	f.T.Helper()
	c, err := config.Load(f.ConfigFile)
	require.NoError(f.T, err)
	runtime, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(f.T, err)
	f.T.Cleanup(runtime.Close)
	return runtime
}

func (f fixture) find(name string) *pipeline.Pipeline {
	f.T.Helper()
	p, err := f.runtime().Find(f.T.Context(), name)
	require.NoError(f.T, err)
	return p
}

func (f fixture) status() status.Pipeline {
	f.T.Helper()
	s, err := status.Of(f.T.Context(), f.runtime(), "p")
	require.NoError(f.T, err)
	return s
}

func (f fixture) slots() []string {
	return f.Texts("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
}

func (f fixture) publication() string { return f.Text("SELECT pubname FROM pg_publication") }

func exec(t testing.TB, tx pgx.Tx, sql string) {
	t.Helper()
	_, err := tx.Exec(t.Context(), sql)
	require.NoError(t, err)
}
