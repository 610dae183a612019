// Package refresh tests the workflows from end to end, on real PostGIS and real Temporal.
package refresh

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	pipelines "github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const createT = `
	CREATE TABLE t (id bigint PRIMARY KEY, name text, geom geometry, updated_at timestamptz DEFAULT now());
	CREATE INDEX ON t (updated_at, id);
	CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at = now(); RETURN NEW; END';
	CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
	CREATE FUNCTION spot(i bigint) RETURNS geometry RETURN ST_Point(i % 3400 / 10.0 - 170, i / 3400 % 1600 / 10.0 - 80, 4326)`

// The sources of the two capture modes, without their closing brace.
const (
	byTrigger   = "table: t"
	byWatermark = "table: t, capture: watermark, updated_at: updated_at, lookback: 0s"
)

// fixture is the pipeline p, from the table t to live.t.
type fixture struct {
	*rig.Rig
}

// setup makes the table t, runs some SQL, and starts a worker. more holds further keys of the pipeline.
func setup(t *testing.T, sql, source string, more ...string) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{Rig: rig.New(t)}
	f.Exec(createT + ";" + sql)
	f.configure(source, more...)
	f.StartWorker()
	return f
}

func (f fixture) configure(source string, more ...string) {
	f.Configure(pipeline(source, more...))
}

func pipeline(source string, more ...string) string {
	text, target := fmt.Sprintf("p:\n\tsource: {%s}\n", source), "\ttarget: {table: live.t}\n"
	for _, line := range more {
		if text += "\t" + line + "\n"; strings.HasPrefix(line, "target:") {
			target = ""
		}
	}
	return text + target
}

// inBothModes runs a test for each capture mode.
func inBothModes(t *testing.T, test func(t *testing.T, source string)) {
	t.Parallel()
	t.Run("trigger", func(t *testing.T) { test(t, byTrigger) })
	t.Run("watermark", func(t *testing.T) { test(t, byWatermark) })
}

// fill is the SQL that inserts the rows from one id to another.
func fill(from, to int) string {
	return fmt.Sprintf("INSERT INTO t (id, name, geom) SELECT i, 'n' || i, spot(i) FROM generate_series(%d, %d) i;", from, to)
}

// counts are the parts of a result that most tests care about.
type counts struct{ Batches, Inserted, Updated, Deleted, Unchanged, Failed int64 }

func countsOf(r workflows.Result) counts {
	return counts{r.Batches, r.Inserted, r.Updated, r.Deleted, r.Unchanged, r.RowsFailed}
}

func (f fixture) refresh(want counts) workflows.Result {
	f.T.Helper()
	result := f.Refresh("p")
	// Any open transaction on the server can make a watermark read rows again, which spreads the new ones over more batches.
	if want.Batches > 1 && f.Text("SELECT checkpoint ? 'floor' FROM georefresh.pipeline") == "t" {
		want.Batches = max(want.Batches, result.Batches)
	}
	require.Equal(f.T, want, countsOf(result))
	return result
}

func (f fixture) backfill() workflows.Result {
	f.T.Helper()
	return f.Backfill(workflows.BackfillInput{Pipeline: "p"})
}

func (f fixture) requireConverged() {
	f.T.Helper()
	f.RequireSame("SELECT id, name, geom FROM t", "SELECT id, name, geom FROM live.t_active")
}

func (f fixture) requireActive(ids ...string) {
	f.T.Helper()
	require.Equal(f.T, ids, f.Texts("SELECT id FROM live.t_active ORDER BY id"))
}

// letters returns the dead letters' reasons, by key.
func (f fixture) letters() map[string]string {
	letters := map[string]string{}
	for _, key := range f.Texts("SELECT key FROM georefresh.dead_letter") {
		letters[key[1:len(key)-1]] = f.Text("SELECT reason FROM georefresh.dead_letter WHERE key = $1", key)
	}
	return letters
}

func exec(t *testing.T, tx pgx.Tx, sql string) {
	t.Helper()
	_, err := tx.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func (f fixture) auditTable() string {
	return f.Text("SELECT 'georefresh.' || tablename FROM pg_tables WHERE tablename ~ '^audit_' AND tablename !~ '_readers$'")
}

func (f fixture) auditRows() int64 { return f.Int("SELECT count(*) FROM " + f.auditTable()) }

// with opens the pipeline as a command would.
func (f fixture) with(do func(*pipelines.Runtime, *pipelines.Pipeline) error) {
	f.T.Helper()
	c, err := config.Load(f.ConfigFile)
	require.NoError(f.T, err)
	runtime, err := pipelines.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(f.T, err)
	defer runtime.Close()
	p, err := runtime.Find(f.T.Context(), "p")
	require.NoError(f.T, err)
	require.NoError(f.T, do(runtime, p))
}
