package serve

import (
	"bufio"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

func TestFromBeforeTheFirstRunToAfterRemoval(t *testing.T) {
	f := prepare(t, cities)
	s := f.serve()
	assertNotRun := func() {
		for _, path := range []string{pathOf(paris), "/tiles/p.json"} {
			r := s.get(path)
			assert.Equal(t, http.StatusNotFound, r.status)
			assert.Contains(t, string(r.body), "has not run yet")
			assertNotKept(t, r)
		}
		assert.Equal(t, http.StatusOK, s.get("/healthz").status)
	}
	assertNotRun()
	c := s.dial()
	assert.Contains(t, c.ask(world).Error, "has not run yet")

	f.Refresh("p")
	assert.Equal(t, []string{"Paris"}, f.names(s.tile(paris)))
	first := s.describe().Georefresh
	assert.Equal(t, first.Epoch, c.untilAll().Epoch)

	require.Zero(t, f.CLI("remove", "p", "--yes").Status)
	assertNotRun()
	f.rename(1, "Lutetia")
	assert.Equal(t, []string{"Lutetia"}, f.names(s.tile(paris)))
	second := s.describe().Georefresh
	assert.NotEqual(t, first.Epoch, second.Epoch)
	f.Eventually("the client hears of the new epoch", func() bool { return c.untilAll().Epoch == second.Epoch })
	assert.True(t, s.dial().ask(worldAfter, first.Batch, first.Epoch).All)
}

// The load's batches have no entries, and the one that ends it has the number of the last.
func TestNothingIsKeptOfAFirstLoad(t *testing.T) {
	f := prepare(t, cities+`;
		CREATE FUNCTION gate() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
			IF current_query() LIKE '%USING gist%' THEN PERFORM pg_advisory_xact_lock(7); END IF; END $$;
		CREATE EVENT TRIGGER gate ON ddl_command_start WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION gate()`, "batch: {rows: 1}")
	s := f.serve()
	gate := f.Begin()
	_, err := gate.Exec(t.Context(), "SELECT pg_advisory_xact_lock(7)")
	require.NoError(t, err)
	run := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	f.Eventually("the load has all its rows", func() bool {
		return f.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory' AND query LIKE '%USING gist%'") > 0
	})

	loading := s.tile(paris)
	assert.Equal(t, []string{"Paris"}, f.names(loading))
	assertNotKept(t, loading)
	c := s.dial()
	assert.Zero(t, c.ask(world).Batch)

	require.NoError(t, gate.Rollback(t.Context()))
	result, err := f.Wait(run)
	require.NoError(t, err)
	require.Equal(t, loading.batch(), result.LastBatch)
	assert.True(t, c.through(result.LastBatch).All)
	s.tile(paris)
	assert.True(t, s.tile(paris).hit())
}

func TestEditsTakeEffectWithoutARestart(t *testing.T) {
	f := setup(t, cities)
	s := f.serve()
	properties := func() map[string]any { return f.Features(s.tile(paris).body)[0].Properties }
	assert.Contains(t, properties(), "note")
	c := s.dial()
	epoch := c.ask(world).Epoch

	f.configure("schedule: 1h")
	assert.True(t, s.tile(paris).hit(), "this edit has no bearing on tiles")
	assert.Equal(t, epoch, s.describe().Georefresh.Epoch)

	f.configure("tiles: {properties: [name]}")
	assert.Equal(t, map[string]any{"name": "Paris"}, properties())
	assert.NotEqual(t, epoch, c.untilAll().Epoch)

	f.configure("transform: {exclude: [id], columns: [id]}") // not valid, and so ignored
	assert.True(t, s.tile(paris).hit())

	f.configure("transform: {exclude: [note], expressions: {loud: upper(name)}}")
	f.Refresh("p")
	assert.Equal(t, map[string]any{"id": 1.0, "name": "Paris", "loud": "PARIS"}, properties())

	f.Configure("q: {source: {table: t}, target: {table: live.q}}")
	assert.Equal(t, http.StatusNotFound, s.get(pathOf(paris)).status)
	f.Refresh("q")
	assert.Len(t, f.FeaturesAt(s.url+"/tiles/q/0/0/0.mvt"), 3)
}

func TestAWorkerWithFewerZoomsDirtiesTheWholeLayer(t *testing.T) {
	f := setup(t, cities, "tiles: {maxzoom: 14}")
	s := f.serveWith("")
	f.configure("tiles: {maxzoom: 5}")
	s.tile(paris)
	f.change("UPDATE t SET name = 'Lutetia' WHERE id = 1")
	assert.Equal(t, []string{"Lutetia"}, f.names(s.tile(paris)))
	assert.Contains(t, f.Log(), "lower maxzoom or buffer")
}

func TestARoleThatCanOnlyRead(t *testing.T) {
	f := setup(t, cities, "target: {table: live.t, srid: 3395}")
	role, url := f.NewRole()
	f.Exec(strings.ReplaceAll(`
		ALTER ROLE reader SET default_transaction_read_only = on;
		GRANT USAGE ON SCHEMA georefresh, live TO reader;
		GRANT SELECT ON georefresh.migration, georefresh.pipeline, georefresh.definition, georefresh.outbox, georefresh.consumer, live.t TO reader`,
		"reader", role))
	f.DatabaseURL = url
	f.ConfigureAt(f.Dir+"/reader.yml", "p: {source: {table: t}, target: {table: live.t, srid: 3395}}")
	s := f.serveFile(f.Dir + "/reader.yml")
	s.tile(paris)
	f.rename(1, "Lutetia")
	assert.Equal(t, []string{"Lutetia"}, f.names(s.tile(paris)))
	assert.NotNil(t, s.describe().Georefresh.Extent)

	f.Exec("REVOKE SELECT ON live.t FROM " + role)
	r := s.get(pathOf(lima))
	assert.Equal(t, http.StatusInternalServerError, r.status)
	assertNotKept(t, r)
	assert.Contains(t, f.Log(), "permission denied")
}

func TestStartingAndStopping(t *testing.T) {
	s, link := setup(t, cities).serveLinked("", aRender)
	c := s.dial()
	answer := s.begin(pathOf(paris))
	link.await(aRender, 1)
	go s.stop()
	_, _, err := c.Read(t.Context())
	assert.Equal(t, websocket.StatusGoingAway, websocket.CloseStatus(err))
	link.mend()
	assert.Equal(t, []string{"Paris"}, s.names(answer()), "a request under way is finished")

	f := s.fixture
	cmd := f.Command("serve", "--listen", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	url, found := strings.CutPrefix(strings.TrimSpace(line), "Serving on ")
	require.True(t, found, line)
	assert.Len(t, f.FeaturesAt(url+pathOf(rig.TileAt(14, 2.35, 48.85))), 1)

	taken := f.CLI("serve", "--listen", strings.TrimPrefix(url, "http://"))
	assert.Equal(t, 1, taken.Status)
	assert.Contains(t, taken.Stderr, "choose another address")
	assert.Equal(t, 2, f.CLI("serve", "--listen", "8080").Status)

	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, cmd.Wait())
}
