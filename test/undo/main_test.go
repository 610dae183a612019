// Package undo tests rollback, history and the commands on dead letters, from end to end.
package undo

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, from the table t to live.t.
type fixture struct{ *rig.Rig }

// tenRows has the row i at longitude i.
const tenRows = `
	CREATE TABLE t (id integer PRIMARY KEY, name text, geom geometry(Point, 4326));
	INSERT INTO t SELECT i, 'n' || i, ST_Point(i, 10, 4326) FROM generate_series(1, 10) i;`

// open runs some SQL and starts a worker. settings are more keys of the pipeline.
func open(t *testing.T, sql, settings string) fixture {
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(sql)
	f.configure("", settings)
	f.StartWorker()
	return f
}

func (f fixture) configure(source, settings string) {
	f.Configure("p:\n\tsource: {table: t" + source + "}\n\ttarget: {table: live.t}\n\t" + settings)
}

// state is the target after a batch.
type state struct {
	batch  int64
	rows   []string
	totals string
}

func (f fixture) state() state {
	return state{
		batch:  f.Int("SELECT last_batch FROM georefresh.pipeline"),
		rows:   f.Texts("SELECT (to_jsonb(t) - 'batch_id')::text || encode(geom::bytea, 'hex') FROM live.t t ORDER BY 1"),
		totals: f.Text("SELECT concat_ws(' ', active_rows, stored_rows, checksum) FROM georefresh.pipeline"),
	}
}

// change applies an edit of the source.
func (f fixture) change(sql string) state {
	f.T.Helper()
	f.Exec(sql)
	f.Refresh("p")
	return f.state()
}

func (f fixture) startRollback(to int64) client.WorkflowRun {
	return f.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &to})
}

// backTo rolls back, and requires the target to be as it was.
func (f fixture) backTo(then state) workflows.Result {
	f.T.Helper()
	result, err := f.Wait(f.startRollback(then.batch))
	require.NoError(f.T, err)
	require.Empty(f.T, result.Warnings)
	require.True(f.T, result.Paused)
	f.requireAt(then)
	return result
}

func (f fixture) requireAt(then state) {
	f.T.Helper()
	now := f.state()
	require.Equal(f.T, then.rows, now.rows)
	require.Equal(f.T, then.totals, now.totals)
}

// refused requires a rollback to fail and leave no trace, and returns why.
func (f fixture) refused(to int64) string {
	f.T.Helper()
	const trace = "SELECT concat_ws(' ', paused, last_batch, definition, failure) FROM georefresh.pipeline"
	before := f.Text(trace)
	_, err := f.Wait(f.startRollback(to))
	require.Error(f.T, err)
	require.Equal(f.T, before, f.Text(trace))
	return err.Error()
}

// pipeline loads p, for a test that takes the steps itself.
func (f fixture) pipeline() (*pipeline.Runtime, *pipeline.Pipeline) {
	c, err := config.Load(f.ConfigFile)
	require.NoError(f.T, err)
	r, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(f.T, err)
	f.T.Cleanup(r.Close)
	p, err := r.Find(f.T.Context(), "p")
	require.NoError(f.T, err)
	return r, p
}

func (f fixture) resume() {
	r, _ := f.pipeline()
	require.NoError(f.T, r.SetPaused(f.T.Context(), "p", false))
}

func (f fixture) requireConverged() {
	f.T.Helper()
	f.RequireSame("SELECT id, name, geom FROM t", "SELECT id, name, geom FROM live.t_active")
	require.Zero(f.T, f.Int("SELECT (SELECT count(*) FROM georefresh.queue) + (SELECT count(*) FROM georefresh.backlog) + (SELECT count(*) FROM georefresh.hold)"))
}

// report runs a command that must succeed, and decodes its JSON.
func (f fixture) report(into any, args ...string) {
	f.T.Helper()
	out := f.CLI(append(args, "--json")...)
	require.Zero(f.T, out.Status, out.Stderr)
	require.NoError(f.T, json.Unmarshal([]byte(out.Stdout), into))
}
