// Package snapshot tests `capture: snapshot` from end to end.
package snapshot

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, whose source's role may only read and whose target is live.t.
type fixture struct{ *rig.Rig }

// setup runs some SQL and starts a worker. more holds further keys of the pipeline.
func setup(t *testing.T, sql, source string, more ...string) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{rig.New(t)}
	role, url := f.NewRole()
	f.Exec(fmt.Sprintf(`ALTER ROLE %[1]s SET default_transaction_read_only = on;
		ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO %[1]s;`, role) + sql)
	f.Configure(fmt.Sprintf("p:\n\tsource: {capture: snapshot, database: %q, key: [id], %s}\n\ttarget: {table: live.t}\n\t%s",
		url, source, strings.Join(more, "\n\t")))
	f.StartWorker()
	return f
}

// table is the SQL for a table t of so many rows, with no index.
func table(rows int) string {
	return fmt.Sprintf(`CREATE TABLE t AS
		SELECT i AS id, 'n' || i AS name, ST_Point(i %% 3400 / 10.0 - 170, i / 3400 / 10.0, 4326) AS geom FROM generate_series(1, %d) i;`, rows)
}

type counts struct{ Inserted, Updated, Deleted, Unchanged, Failed int64 }

func countsOf(r workflows.Result) counts {
	return counts{r.Inserted, r.Updated, r.Deleted, r.Unchanged, r.RowsFailed}
}

func (f fixture) refresh(want counts) {
	f.T.Helper()
	require.Equal(f.T, want, countsOf(f.Refresh("p")))
}

func (f fixture) requireConverged() {
	f.T.Helper()
	f.RequireSame("SELECT id, name, geom FROM t", "SELECT id, name, geom FROM live.t_active")
}

// runtime opens the configuration as a command would.
func (f fixture) runtime() *pipeline.Runtime {
	f.T.Helper()
	c, err := config.Load(f.ConfigFile)
	require.NoError(f.T, err)
	r, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(f.T, err)
	f.T.Cleanup(r.Close)
	return r
}
