// Package partitions tests partitioned targets from end to end.
package partitions

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/late"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, from the table t to live.t.
type fixture struct{ *rig.Rig }

// reports makes t. report(7, 3) adds a row for the bus 7, dated 3 days ago, at the longitude 7.
const reports = `
	CREATE TABLE t (id integer, at timestamptz, speed integer DEFAULT 10, geom geometry(Point, 4326), PRIMARY KEY (id, at));
	CREATE FUNCTION report(id integer, days float8) RETURNS void LANGUAGE sql
		AS $$ INSERT INTO t (id, at, geom) VALUES (id, now() - days * interval '24 hours', ST_Point(id % 180, 10, 4326)) $$;`

// open runs some SQL and starts a worker. The pipeline is as [fixture.configure] makes it.
func open(t *testing.T, sql, partition, settings string) fixture {
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(sql)
	f.configure(partition, settings)
	f.StartWorker()
	return f
}

// configure takes the value of target.partition, with any more keys of the target, and more keys of the pipeline.
func (f fixture) configure(partition, settings string) {
	f.Configure("p:\n\tsource: {table: t}\n\ttarget: {table: live.t, time_column: at, partition: " + partition + "}\n\t" + settings)
}

// change applies an edit of the source.
func (f fixture) change(sql string) workflows.Result {
	f.T.Helper()
	f.Exec(sql)
	return f.Refresh("p")
}

func (f fixture) list(query string) string { return strings.Join(f.Texts(query), " ") }

func (f fixture) ids() string { return f.list("SELECT id FROM live.t_active ORDER BY id") }

func (f fixture) arrivals() string {
	return f.list("SELECT concat_ws(':', (key::text[])[1], reason, nullif(standing, 'waiting')) FROM georefresh.late_arrival ORDER BY key")
}

func (f fixture) partitions() int64 {
	return f.Int("SELECT count(*) FROM pg_inherits WHERE inhparent = 'live.t'::regclass")
}

func (f fixture) verified() {
	f.T.Helper()
	require.False(f.T, f.Verify(workflows.VerifyInput{Pipeline: "p"}).ChecksumOff)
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

func (f fixture) admit(filter late.Filter) late.Admission {
	f.T.Helper()
	_, p := f.pipeline()
	admission, err := late.Admit(f.T.Context(), p, filter)
	require.NoError(f.T, err)
	f.Refresh("p")
	require.NoError(f.T, admission.Count(f.T.Context(), p))
	return admission
}

// report runs a command that must succeed, and decodes its JSON.
func (f fixture) report(into any, args ...string) {
	f.T.Helper()
	out := f.CLI(append(args, "--json")...)
	require.Zero(f.T, out.Status, out.Stderr)
	require.NoError(f.T, json.Unmarshal([]byte(out.Stdout), into))
}
