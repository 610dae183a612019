package serve

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A cache in front refetches as soon as it is purged, from a server that has heard no notice.
func TestAFetchRightAfterAPurgeIsFresh(t *testing.T) {
	sites, refetched := make(chan site, 1), make(chan response, 100)
	cache := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		select {
		case s := <-sites:
			r, _ := s.try(http.MethodGet, pathOf(paris))
			refetched <- r
		default:
		}
	}))
	t.Cleanup(cache.Close)
	f := setup(t, cities, "tiles: {purge: [{type: webhook, url: '"+cache.URL+"'}]}")
	s, _ := f.serveLinked("", theBell)
	s.tile(paris)
	c := s.dial()
	c.ask(world)

	for _, name := range []string{"one", "two"} {
		sites <- s
		f.rename(1, name)
		assert.Equal(t, []string{name}, f.names(<-refetched))
	}
	assert.Contains(t, c.through(f.rename(2, "polled")).Tiles, lima.String(), "with no request to prompt it")
}

func (s site) awaitHealth() {
	s.T.Helper()
	s.Eventually("the server is well", func() bool { return s.get("/healthz").status == http.StatusOK })
}

func TestKilledConnectionsCostNoRequest(t *testing.T) {
	s, link := setup(t, cities).serveLinked("")
	s.tile(paris)
	s.rename(1, "Lutetia")
	s.tile(lima)
	link.kill()
	r := s.tile(paris)
	assert.Equal(t, []string{"Lutetia"}, s.names(r))
	assert.Equal(t, "no-cache", r.Get("Cache-Control"))
}

func TestAnOutageMissesNoInvalidation(t *testing.T) {
	for name, fail := range map[string]func(*link){"refused": (*link).cut, "silent": func(l *link) { l.hold(everything) }} {
		t.Run(name, func(t *testing.T) {
			s, link := setup(t, cities).serveLinked("")
			s.tile(paris)
			before := s.tile(lima).batch()
			c := s.dial()
			epoch := c.ask(world).Epoch

			fail(link)
			cached, uncached, health := s.begin(pathOf(paris)), s.begin(pathOf(suva)), s.begin("/healthz")
			batch := s.rename(1, "Lutetia")
			stale, refused := cached(), uncached()
			assert.Equal(t, []string{"Paris"}, s.names(stale))
			assert.Equal(t, before, stale.batch())
			assertNotKept(t, stale)
			assert.Equal(t, http.StatusServiceUnavailable, refused.status)
			assert.NotContains(t, string(refused.body), "127.0.0.1")
			assertNotKept(t, refused)
			assert.Equal(t, http.StatusServiceUnavailable, health().status)

			ahead := s.dial() // it comes from a server that has the batch
			assert.Equal(t, message{Type: "tiles", Layer: "p", Epoch: epoch, Batch: batch, Tiles: []string{}}, ahead.ask(worldAfter, batch, epoch))

			link.mend()
			assert.Equal(t, message{Type: "tiles", Layer: "p", Epoch: epoch, Batch: batch, Tiles: []string{paris.String()}}, c.through(batch))
			s.awaitHealth()
			assert.Equal(t, []string{"Lutetia"}, s.names(s.tile(paris)))
			assert.True(t, s.tile(lima).hit())
			assert.Equal(t, []string{suva.String()}, ahead.through(s.rename(3, "Fiji")).Tiles)
		})
	}
}

func TestEntriesPrunedDuringAnOutageDirtyEverything(t *testing.T) {
	s, link := setup(t, cities).serveLinked("")
	s.tile(paris)
	c := s.dial()
	c.ask(world)
	link.cut()
	s.rename(1, "Lutetia")
	s.Exec("UPDATE georefresh.batch SET applied_at = '2000-01-01'; UPDATE georefresh.pipeline SET pruned_at = '2000-01-01'")
	batch := s.rename(2, "Rimac")
	s.Refresh("p")
	require.Equal(t, batch-1, s.Int("SELECT outbox_pruned FROM georefresh.pipeline"))

	link.mend()
	assert.True(t, c.through(batch).All)
	s.awaitHealth()
	assert.Equal(t, []string{"Lutetia"}, s.names(s.tile(paris)))
}

func TestALongOutageIsReadInPages(t *testing.T) {
	s, link := setup(t, cities).serveLinked("")
	before := s.tile(suva).batch()
	s.tile(paris)
	c := s.dial()
	epoch := c.ask(world).Epoch
	link.cut()
	s.rename(2, "Rimac")
	s.Exec(`
		INSERT INTO georefresh.batch SELECT (jsonb_populate_record(b, jsonb_build_object('number', number + i, 'key', i::text))).*
		FROM georefresh.batch b, generate_series(1, 4200) i WHERE number = (SELECT last_batch FROM georefresh.pipeline);
		INSERT INTO georefresh.outbox SELECT pipeline_id, batch + i, false, tiles
		FROM georefresh.outbox, generate_series(1, 4200) i WHERE batch = (SELECT last_batch FROM georefresh.pipeline);
		UPDATE georefresh.pipeline SET last_batch = last_batch + 4200`)
	batch := s.rename(1, "Lutetia")

	link.mend()
	c.through(batch)
	s.awaitHealth()
	assert.Equal(t, []string{"Lutetia"}, s.names(s.tile(paris)))
	assert.True(t, s.tile(suva).hit())
	for _, s := range []site{s, s.serve()} {
		assert.True(t, s.dial().ask(worldAfter, before, epoch).All, "further back than is remembered")
		assert.ElementsMatch(t, []string{lima.String(), paris.String()}, s.dial().ask(worldAfter, batch-4000, epoch).Tiles)
	}
}

func TestADatabaseThatGoesBackInTime(t *testing.T) {
	s := setup(t, cities).serve()
	s.rename(1, "Lutetia")
	s.tile(paris)
	c := s.dial()
	c.ask(world)
	s.Exec(`
		DELETE FROM georefresh.batch WHERE number = (SELECT last_batch FROM georefresh.pipeline);
		UPDATE georefresh.pipeline SET last_batch = last_batch - 1;
		UPDATE live.t SET name = 'Paris' WHERE id = 1`)
	assert.Equal(t, []string{"Paris"}, s.names(s.tile(paris)))
	c.untilAll()
}
