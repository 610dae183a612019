package serve

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/workflows"
)

func TestAChangeDropsItsTilesAndNoOthers(t *testing.T) {
	f := setup(t, cities, "tiles: {properties: [name]}")
	servers := []site{f.serve(), f.serve()}
	for _, s := range servers {
		assert.Equal(t, []string{"Paris"}, f.names(s.tile(paris)))
		assert.False(t, s.tile(lima).hit())
		assert.True(t, s.tile(paris).hit())
	}
	c := servers[0].dial()
	c.ask(world)

	batch := f.rename(1, "Lutetia")
	assert.Equal(t, []string{paris.String()}, c.through(batch).Tiles)
	for _, s := range servers {
		changed, other := s.tile(paris), s.tile(lima)
		assert.Equal(t, []string{"Lutetia"}, f.names(changed))
		assert.True(t, other.hit())
		assert.Equal(t, batch, changed.batch())
		assert.Equal(t, batch, other.batch())
		assert.Equal(t, batch, s.describe().Georefresh.Batch)
		assert.EqualValues(t, 1, s.metric("georefresh_cache_purges_total"))
	}

	batch = f.change("UPDATE t SET note = 'not in the tiles'")
	for _, s := range servers {
		kept := s.tile(paris)
		assert.True(t, kept.hit())
		assert.Equal(t, batch, kept.batch())
	}
}

func TestTheCacheKeepsToItsBytesEvenWithEmptyTiles(t *testing.T) {
	s := setup(t, cities).serveWith("cache: 10kB")
	s.tile(paris)
	for x := range 60 {
		assert.Empty(t, s.tile(tile.Tile{Z: 14, X: x * 200}).body)
		assert.True(t, s.tile(paris).hit(), "the one in use stays")
		assert.LessOrEqual(t, s.metric("georefresh_cache_bytes"), 10_000.0)
	}
	assert.Greater(t, s.metric("georefresh_cache_evictions_total"), 30.0)
	assert.False(t, s.tile(tile.Tile{Z: 14}).hit())

	s.Exec("ALTER TABLE t DROP COLUMN note")
	s.Backfill(workflows.BackfillInput{Pipeline: "p"})
	s.describe()
	assert.Zero(t, s.metric("georefresh_cache_tiles"))
	assert.Zero(t, s.metric("georefresh_cache_bytes"), "nothing is left counted")
}

// A tile that was rendered after a batch's commit, and before its tiles were worked out, is not dropped for it.
func TestAnEntryWithoutTilesIsWaitedFor(t *testing.T) {
	f := setup(t, cities)
	s := f.serve()
	before := s.tile(lima).batch()
	f.Exec(`
		CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END';
		CREATE TRIGGER gate BEFORE UPDATE ON georefresh.outbox FOR EACH ROW EXECUTE FUNCTION gate();
		UPDATE t SET name = 'new'`)
	gate := f.Begin()
	_, err := gate.Exec(t.Context(), "SELECT pg_advisory_xact_lock(7)")
	require.NoError(t, err)
	run := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	f.Eventually("the batch commits", func() bool { return f.Int("SELECT last_batch FROM georefresh.pipeline") > before })

	assert.Equal(t, before, s.tile(lima).batch())
	assert.Equal(t, before, s.describe().Georefresh.Batch)
	assert.Equal(t, before+1, s.tile(paris).batch())

	require.NoError(t, gate.Rollback(t.Context()))
	_, err = f.Wait(run)
	require.NoError(t, err)
	assert.Equal(t, []string{"new"}, f.names(s.tile(lima)))
	assert.True(t, s.tile(paris).hit())
}

func TestRequestsShareARenderUnlessACommitHasOvertakenIt(t *testing.T) {
	s, link := setup(t, cities).serveLinked("", aRender)
	var answers []func() response
	for range 20 {
		answers = append(answers, s.begin(pathOf(paris)))
	}
	link.await(aRender, 1)
	s.describe()
	link.mend()
	for _, answer := range answers {
		assert.Equal(t, []string{"Paris"}, s.names(answer()))
	}
	assert.Equal(t, 1, s.renders())

	s, link = s.serveLinked("", aRender)
	overtaken, untouched := s.begin(pathOf(paris)), s.begin(pathOf(lima))
	link.await(aRender, 2)
	batch := s.rename(1, "Lutetia")
	late := s.begin(pathOf(paris))
	s.describe()
	link.mend()

	old := overtaken()
	assert.Equal(t, []string{"Paris"}, s.names(old))
	assert.Less(t, old.batch(), batch)
	assertNotKept(t, old)
	assert.Equal(t, "no-cache", untouched().Get("Cache-Control"))
	assert.Equal(t, []string{"Lutetia"}, s.names(late()))
	assert.Equal(t, []string{"Lutetia"}, s.names(s.tile(paris)))
	assert.True(t, s.tile(lima).hit())
}

func TestBusyRendersHoldUpNeitherCachedTilesNorTheFeed(t *testing.T) {
	s, link := setup(t, cities).serveLinked("renders: 1")
	s.tile(lima)
	c := s.dial()
	c.ask(world)
	link.hold(aRender)
	first := s.begin(pathOf(paris))
	link.await(aRender, 1)

	// This one gives up while it waits for its turn, and must not take another request for the tile with it.
	ctx, giveUp := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+pathOf(suva), nil)
	require.NoError(t, err)
	go http.DefaultClient.Do(request) //nolint:errcheck // it gets no answer
	s.describe()
	second := s.begin(pathOf(suva))

	assert.Equal(t, []string{suva.String()}, c.through(s.rename(3, "Fiji")).Tiles)
	assert.True(t, s.tile(lima).hit())
	giveUp()
	link.mend()
	assert.Equal(t, []string{"Paris"}, s.names(first()))
	assert.Equal(t, []string{"Fiji"}, s.names(second()))
}

func assertNotKept(t *testing.T, r response) {
	t.Helper()
	assert.Equal(t, "no-store", r.Get("Cache-Control"))
	for _, name := range []string{"Surrogate-Control", "CDN-Cache-Control", "X-Accel-Expires"} {
		assert.Empty(t, r.Get(name))
	}
}
