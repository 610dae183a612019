// Package follow tests following runs, the order of purges, and the test of public tiles.
package follow

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is a pipeline from the table t of ten points to live.t.
type fixture struct {
	*rig.Rig
	name, source string
	stopWorker   func()
}

const (
	byTrigger   = "table: t"
	byWatermark = "table: t, capture: watermark, updated_at: updated_at"
)

func setup(t *testing.T, source string, more ...string) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{Rig: rig.New(t), name: rig.Unique("p"), source: source}
	f.Exec(`
		CREATE TABLE t (id integer PRIMARY KEY, name text, geom geometry(Point, 4326), updated_at timestamptz NOT NULL DEFAULT now());
		CREATE INDEX ON t (updated_at, id);
		INSERT INTO t SELECT i, 'n' || i, ST_Point(10 * i + 1, 5 * i + 1, 4326) FROM generate_series(1, 10) i`)
	f.configure(more...)
	f.stopWorker = f.StartWorker()
	return f
}

func (f *fixture) configure(more ...string) {
	f.Configure(fmt.Sprintf("%s:\n\tsource: {%s}\n\ttarget: {table: live.t}\n\t%s", f.name, f.source, strings.Join(more, "\n\t")))
}

func (f *fixture) rename(id int, name string) {
	f.T.Helper()
	f.Exec("UPDATE t SET name = $2, updated_at = now() WHERE id = $1", id, name)
}

func (f *fixture) converge() {
	f.T.Helper()
	rows := func(table string) string {
		return "(SELECT array_agg((id, name, geom)::text ORDER BY id) FROM " + table + ")"
	}
	f.Eventually("the target equals the source", func() bool {
		return f.Text("SELECT "+rows("t")+" IS NOT DISTINCT FROM "+rows("live.t_active")) == "t"
	})
}

func (f *fixture) lastBatch() int64 { return f.Int("SELECT last_batch FROM georefresh.pipeline") }

func (f *fixture) requireRunning(run client.WorkflowRun) {
	f.T.Helper()
	require.Equal(f.T, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, f.Status(run.GetID(), ""))
}

// cli runs a command that must succeed, and returns what it prints.
func (f *fixture) cli(args ...string) string {
	f.T.Helper()
	out := f.CLI(args...)
	require.Zero(f.T, out.Status, out.Stderr)
	return out.Stdout
}

// following reports whether a follower is at work, past its baseline.
func (f *fixture) following() bool {
	return strings.Contains(f.cli("status", f.name), ": ok, following") && f.Int("SELECT count(*) FROM georefresh.batch WHERE smoke_failure IS NULL AND kind = 'load'") == 0
}
