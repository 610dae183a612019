package faults

import (
	"cmp"
	_ "embed"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

//go:embed testdata/schema.sql
var schema string

// settings are what the tests vary. The zero value is trigger capture, soft
// deletes, and batches of ten rows.
type settings struct {
	watermark, hard bool
	batch, parallel int
	name            string // the SQL for the target's column
}

func (s settings) yaml() string {
	capture, deletes := "trigger", "soft"
	if s.watermark {
		capture = "watermark, updated_at: updated_at, lookback: 0s"
	}
	if s.hard {
		deletes = "hard"
	}
	return fmt.Sprintf(`p:
	source: {table: t, where: NOT deleted, capture: %s}
	transform: {exclude: [deleted, updated_at], expressions: {name: %q}, slow: {vertices: 10}}
	target: {table: live.t, deletes: %s}
	batch: {rows: %d}
	backfill: {parallel: %d}
	tiles: {maxzoom: 6, purge: [{type: list, dir: expired}]}`,
		capture, cmp.Or(s.name, "gated(id, name)"), deletes, cmp.Or(s.batch, 10), cmp.Or(s.parallel, 2))
}

// inBothModes runs a test for each capture.
func inBothModes(t *testing.T, test func(*testing.T, settings)) {
	t.Parallel()
	t.Run("trigger", func(t *testing.T) { test(t, settings{}) })
	t.Run("watermark", func(t *testing.T) { test(t, settings{watermark: true}) })
}

// allModes has each capture with each kind of delete.
var allModes = map[string]settings{
	"trigger,soft":   {},
	"trigger,hard":   {hard: true},
	"watermark,soft": {watermark: true},
	"watermark,hard": {watermark: true, hard: true},
}

func inAllModes(t *testing.T, test func(*testing.T, settings)) {
	t.Parallel()
	for name, s := range allModes {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

// fixture is the pipeline p, from the table t to live.t.
type fixture struct {
	*rig.Rig
	settings
}

// setup is newFixture for a test that runs beside the others.
func setup(t *testing.T, s settings, rows int) *fixture {
	t.Helper()
	t.Parallel()
	return newFixture(t, s, rows)
}

// newFixture makes a source with the rows from 1 to rows, and an empty target. It starts no worker.
func newFixture(t *testing.T, s settings, rows int) *fixture {
	t.Helper()
	f := &fixture{Rig: rig.New(t), settings: s}
	f.Exec(schema)
	if s.hard {
		f.Exec("ALTER TABLE live.t DROP is_active")
	}
	f.insert(1, rows)
	f.Configure(s.yaml())
	return f
}

func (f *fixture) insert(from, to int) {
	f.T.Helper()
	f.Exec("INSERT INTO t (id, name, geom) SELECT i, 'n' || i, spot(i) FROM generate_series($1::integer, $2) i", from, to)
}

// rename gives the rows from one id to another a new version.
func (f *fixture) rename(from, to int) {
	f.T.Helper()
	f.Exec("UPDATE t SET name = name || '+' WHERE id BETWEEN $1 AND $2", from, to)
}

// remove takes a row out of the layer, in a way that the capture can see.
func (f *fixture) remove(id int) {
	f.T.Helper()
	if f.watermark {
		f.Exec("UPDATE t SET deleted = true WHERE id = $1", id)
	} else {
		f.Exec("DELETE FROM t WHERE id = $1", id)
	}
}

// spawn starts a worker in a process of its own.
func (f *fixture) spawn(name string) *os.Process {
	f.T.Helper()
	f.configureFor(name)
	return f.SpawnWorker()
}

// startWorker starts a worker in this process.
func (f *fixture) startWorker(name string) (stop func()) {
	f.T.Helper()
	f.configureFor(name)
	return f.StartWorker()
}

// configureFor gives a worker a file of its own, so that its name is its connections' application_name.
func (f *fixture) configureFor(name string) {
	f.T.Helper()
	address, err := url.Parse(f.URL)
	require.NoError(f.T, err)
	query := address.Query()
	query.Set("application_name", name)
	address.RawQuery = query.Encode()
	f.DatabaseURL, f.ConfigFile = address.String(), filepath.Join(f.Dir, name+".yml")
	f.Configure(f.yaml())
}

func (f *fixture) startRefresh() client.WorkflowRun {
	f.T.Helper()
	return f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
}

func (f *fixture) startBackfill() client.WorkflowRun {
	f.T.Helper()
	return f.Start("", workflows.Backfill, workflows.BackfillInput{Pipeline: "p"})
}

// finish waits for a run, which must succeed.
func (f *fixture) finish(run client.WorkflowRun) workflows.Result {
	f.T.Helper()
	result, err := f.Wait(run)
	require.NoError(f.T, err, run.GetID())
	return result
}

func (f *fixture) lastBatch() int64 {
	f.T.Helper()
	return f.Int("SELECT last_batch FROM georefresh.pipeline")
}

// counts are the parts of a result that most tests care about.
type counts struct{ Batches, Inserted, Updated, Deleted, Unchanged int64 }

func countsOf(r workflows.Result) counts {
	return counts{r.Batches, r.Inserted, r.Updated, r.Deleted, r.Unchanged}
}
