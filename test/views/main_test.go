// Package views tests sources that are joins, or whose geometry is computed, from end to end.
package views

import (
	_ "embed"
	"log/slog"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

//go:embed testdata/schema.sql
var schema string

const (
	watchOwners = "{table: parcels}, {table: owners, match: {id: owner_id}}"
	watchZones  = "{table: zones, columns: [geom], query: 'SELECT p.id FROM parcels p JOIN changed z ON ST_Intersects(z.geom, p.geom)'}"
	// watched is the view, with all the tables under it.
	watched = "table: map, key: [id], watch: [" + watchOwners + ", {table: regions, via: owners, match: {code: region}}, " +
		"{table: tagged, key: [parcel_id]}, {table: tags, via: tagged, match: {id: tag_id}}, " + watchZones + "]"
)

// fixture is the pipeline p, which writes live.map.
type fixture struct{ *rig.Rig }

func setup(t *testing.T, sql string) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(sql)
	return f
}

func (f fixture) configure(source, more string) {
	f.Configure("p: {source: {" + source + "}, target: {table: live.map}, tiles: {minzoom: 8, maxzoom: 8, buffer: 0}, " + more + "}")
}

// start starts a worker, and makes the baseline.
func (f fixture) start(source, more string) {
	f.T.Helper()
	f.configure(source, more)
	f.StartWorker()
	f.Refresh("p")
}

type counts struct{ Inserted, Updated, Deleted, Unchanged, Failed int64 }

// after requires a change to the source to have just that effect.
func (f fixture) after(sql string, want counts) workflows.Result {
	f.T.Helper()
	f.Exec(sql)
	r := f.Refresh("p")
	require.Equal(f.T, want, counts{r.Inserted, r.Updated, r.Deleted, r.Unchanged, r.RowsFailed}, sql)
	return r
}

func (f fixture) requireConverged() {
	f.T.Helper()
	f.RequireSame("TABLE map", "TABLE live.map_active")
}

// open leaves a transaction open that has run some SQL.
func (f fixture) open(sql string) pgx.Tx {
	f.T.Helper()
	tx := f.Begin()
	_, err := tx.Exec(f.T.Context(), sql)
	require.NoError(f.T, err)
	return tx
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

func (f fixture) pipeline() *pipeline.Pipeline {
	f.T.Helper()
	p, err := f.runtime().Find(f.T.Context(), "p")
	require.NoError(f.T, err)
	return p
}
