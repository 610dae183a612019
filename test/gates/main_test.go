// Package gates tests the quality gates and the notifications from end to end, on real PostGIS and real Temporal.
package gates

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/sqlc"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// createT makes a row of 100 squares that touch, each with 10 people.
const createT = `
	CREATE TABLE t (id bigint PRIMARY KEY, name text, pop float8, is_active boolean, geom geometry, updated_at timestamptz DEFAULT now());
	CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at = now(); RETURN NEW; END';
	CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
	CREATE FUNCTION cell(west float8, east float8) RETURNS geometry RETURN ST_MakeEnvelope(west / 1000, 0, east / 1000, 0.001, 4326);
	INSERT INTO t SELECT i, 'n' || i, 10, true, cell(i, i + 1) FROM generate_series(1, 100) i`

// fixture is the pipeline p, from the table t to live.t.
type fixture struct {
	*rig.Rig
	runtime *pipeline.Runtime
}

// setup starts a worker. settings are the pipeline's further keys, and may give another source.
func setup(t *testing.T, settings ...string) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{Rig: rig.New(t)}
	f.Exec(createT)
	f.configure(settings...)
	f.StartWorker()
	c, err := config.Load(f.ConfigFile)
	require.NoError(t, err)
	f.runtime, err = pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(f.runtime.Close)
	return f
}

// loaded is setup, after the first load.
func loaded(t *testing.T, settings ...string) fixture {
	t.Helper()
	f := setup(t, settings...)
	f.Refresh("p")
	return f
}

func (f fixture) configure(settings ...string) {
	text := strings.Join(settings, "\n\t")
	if !strings.Contains(text, "source:") {
		text += "\n\tsource: {table: t}"
	}
	f.Configure(fmt.Sprintf("p:\n\ttarget: {table: live.t}\n\ttiles: {maxzoom: 2}\n\t%s\n", text))
}

func (f fixture) requireHeld(err error, says ...string) {
	f.T.Helper()
	failure, _ := errors.AsType[*temporal.ApplicationError](err)
	require.NotNil(f.T, failure, "the run should be held, and ended with: %v", err)
	require.Equal(f.T, workflows.ErrorHeld, failure.Type(), failure.Message())
	for _, part := range says {
		require.Contains(f.T, failure.Message(), part)
	}
	require.Equal(f.T, status.Held, f.status().State)
}

// held requires a refresh to be held, and to leave the target and the outbox as they were.
func (f fixture) held(says ...string) {
	f.T.Helper()
	const state = "SELECT ((SELECT md5(string_agg(t::text, '' ORDER BY id)) FROM live.t t), (SELECT count(*) FROM georefresh.outbox))"
	before := f.Text(state)
	_, err := f.TryRefresh("p")
	f.requireHeld(err, says...)
	require.Equal(f.T, before, f.Text(state))
}

func (f fixture) decide(decision string) {
	f.T.Helper()
	p, err := f.runtime.Find(f.T.Context(), "p")
	require.NoError(f.T, err)
	decided, err := p.Decide(f.T.Context(), decision)
	require.NoError(f.T, err)
	require.Len(f.T, decided, 1)
}

// settle decides, and requires one refresh to carry that out.
func (f fixture) settle(decision string) workflows.Result {
	f.T.Helper()
	f.decide(decision)
	result := f.Refresh("p")
	require.Empty(f.T, f.status().Holds)
	if decision == sqlc.Approve && f.status().DeadLetters == 0 {
		f.RequireSame("SELECT id, name, pop, geom FROM t WHERE is_active", "SELECT id, name, pop, geom FROM live.t_active")
	}
	return result
}

func (f fixture) status() status.Pipeline {
	f.T.Helper()
	s, err := status.Of(f.T.Context(), f.runtime, "p")
	require.NoError(f.T, err)
	return s
}

func (f fixture) dryRun() *preview.Result {
	f.T.Helper()
	result, err := preview.Run(f.T.Context(), f.runtime, "p", func(int64) {})
	require.NoError(f.T, err)
	return result
}

func (f fixture) letters() []string {
	return f.Texts("SELECT btrim(key, '{}')::int FROM georefresh.dead_letter ORDER BY 1")
}

func (f fixture) backfill(where string) workflows.Result {
	f.T.Helper()
	return f.Backfill(workflows.BackfillInput{Pipeline: "p", Where: where})
}
