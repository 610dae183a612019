// Package schema tests from end to end what a pipeline does when its source's columns change.
package schema

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, from the table t to live.t.
type fixture struct{ *rig.Rig }

// setup makes t with three rows, runs some SQL, and starts a worker.
func setup(t *testing.T, sql string) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(`CREATE TABLE t (id integer PRIMARY KEY, name varchar(4), geom geometry(Point, 4326));
		INSERT INTO t SELECT i, 'n' || i, ST_Point(i, i, 4326) FROM generate_series(1, 3) i;` + sql)
	f.configure("table: t")
	f.StartWorker()
	return f
}

func (f fixture) configure(source string, more ...string) {
	f.Configure(fmt.Sprintf("p:\n\tsource: {%s}\n\ttarget: {table: live.t}\n\t%s", source, strings.Join(more, "\n\t")))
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

func (f fixture) decide(decision string, columns ...string) {
	f.T.Helper()
	p, err := f.runtime().Find(f.T.Context(), "p")
	require.NoError(f.T, err)
	decided, err := p.DecideColumns(f.T.Context(), decision, columns)
	require.NoError(f.T, err)
	require.Equal(f.T, columns, decided)
}

func (f fixture) dryRun() (*preview.Result, error) {
	return preview.Run(f.T.Context(), f.runtime(), "p", func(int64) {})
}

// requireCopied requires the map to show just these columns of t.
func (f fixture) requireCopied(columns string) {
	f.T.Helper()
	f.RequireSame("SELECT "+columns+" FROM t", "TABLE live.t_active")
}

func (f fixture) targetType(column string) string {
	return f.Text("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'live.t'::regclass AND attname = $1", column)
}
