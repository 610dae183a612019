package serve

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

func TestAClientHearsOnlyOfItsView(t *testing.T) {
	s := setup(t, cities, "tiles: {minzoom: 9, maxzoom: 11}").serve()
	at := func(lon, lat float64, zooms ...int) (tiles []string) {
		for _, z := range zooms {
			tiles = append(tiles, rig.TileAt(z, lon, lat).String())
		}
		return tiles
	}
	views := map[string][]string{
		`"bbox":[2,48,3,49],"minzoom":10,"maxzoom":10`:       at(2.35, 48.85, 10),
		`"bbox":[2,48,3,49],"minzoom":16,"maxzoom":17`:       at(2.35, 48.85, 11),
		`"bbox":[2,48,3,49]`:                                 at(2.35, 48.85, 9, 10, 11),
		`"bbox":[170,-30,-170,0],"minzoom":0,"maxzoom":9`:    at(178.44, -18.14, 9),
		`"bbox":[-190,-30,-170,0],"minzoom":10,"maxzoom":10`: {suva.String()},
		`"bbox":[170,-30,290,0],"minzoom":10,"maxzoom":10`:   {suva.String(), lima.String()},
	}
	clients := map[string]socket{}
	for view := range views {
		clients[view] = s.dial()
		first := clients[view].ask(`{"layer":"p",%s,"view":7}`, view)
		assert.Equal(t, message{Type: "tiles", Layer: "p", Epoch: first.Epoch, Batch: 1, View: 7, Tiles: []string{}}, first)
	}
	batch := s.change("UPDATE t SET name = 'new'")
	for view, want := range views {
		told := clients[view].through(batch)
		assert.ElementsMatch(t, want, told.Tiles, view)
		assert.EqualValues(t, 7, told.View)
	}
	assert.EqualValues(t, len(views), s.metric("georefresh_live_clients"))
}

func TestANewViewReplacesTheOldOfItsLayer(t *testing.T) {
	f := prepare(t, cities)
	f.Configure("p: {source: {table: t}, target: {table: live.t}}\nq: {source: {table: t}, target: {table: live.q}}")
	f.Refresh("p")
	f.Refresh("q")
	c := f.serveWith("live: {heartbeat: 50ms}").dial()
	c.ask(world)
	c.ask(`{"layer":"q","bbox":[2,48,3,49],"minzoom":10,"maxzoom":10}`)
	for m := c.ask(`{"layer":"p","bbox":[-78,-13,-77,-12],"minzoom":10,"maxzoom":10,"view":2}`); m.View != 2; {
		m = c.next()
	}
	f.change("UPDATE t SET name = 'new'")
	f.Refresh("q")
	last := f.rename(3, "out of view") // only a heartbeat tells of this one

	tiles, batches := map[string][]string{}, map[string]int64{}
	f.Eventually("both layers are heard of", func() bool {
		m := c.next()
		tiles[m.Layer], batches[m.Layer] = append(tiles[m.Layer], m.Tiles...), m.Batch
		return batches["p"] == last && batches["q"] == last-1
	})
	assert.Equal(t, map[string][]string{"p": {lima.String()}, "q": {paris.String()}}, tiles)
}

func TestResumingOnAServerThatHasJustStarted(t *testing.T) {
	f := setup(t, cities)
	first := f.serve()
	known := first.describe().Georefresh
	first.stop()
	middle := f.rename(1, "one")
	f.rename(2, "two")
	last := f.rename(2, "three")

	s := f.serve()
	resumed := s.dial().ask(worldAfter, known.Batch, known.Epoch)
	assert.ElementsMatch(t, []string{paris.String(), lima.String()}, resumed.Tiles)
	assert.Equal(t, last, resumed.Batch)
	assert.Equal(t, []string{lima.String()}, s.dial().ask(worldAfter, middle, "").Tiles)
	assert.Empty(t, s.dial().ask(worldAfter, last, known.Epoch).Tiles)

	all := message{Type: "tiles", Layer: "p", Epoch: known.Epoch, Batch: last, Tiles: []string{}, All: true}
	assert.Equal(t, all, s.dial().ask(worldAfter, 0, known.Epoch), "the first load purged the whole layer")
	assert.Equal(t, all, s.dial().ask(worldAfter, last, "another"))
	assert.Equal(t, all, s.dial().ask(worldAfter, last+100, known.Epoch), "there is no such batch")
}

func TestMapsHearOfABatchOnlyOnceTheirCacheHas(t *testing.T) {
	var down atomic.Bool
	cache := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(cache.Close)
	s := setup(t, cities, "tiles: {live_after: [cdn], purge: [{type: webhook, name: cdn, url: '"+cache.URL+"'}]}").serve()
	c := s.dial()
	before := c.ask(world)

	down.Store(true)
	s.Exec("UPDATE t SET name = 'Lutetia' WHERE id = 1")
	s.RefreshFails("p")
	assert.Equal(t, []string{"Lutetia"}, s.names(s.tile(paris)), "the origin does not wait")
	assert.Equal(t, before.Batch, s.describe().Georefresh.Batch)
	assert.Equal(t, before, c.ask(worldAfter, before.Batch, before.Epoch))

	down.Store(false)
	s.Refresh("p")
	assert.Equal(t, []string{paris.String()}, c.through(before.Batch+1).Tiles)
}

func TestASlowClientHoldsUpNoOther(t *testing.T) {
	f := setup(t, cities)
	s, strict := f.serveWith("live: {write_timeout: 10m}"), f.serveWith("live: {write_timeout: 100ms}")
	known := s.describe().Georefresh
	f.change("INSERT INTO t SELECT i, '', '', ST_Point(i / 3.0 - 170, 30.1, 4326) FROM generate_series(10, 900) i")

	// Each answer has some 900 tiles, so that together they are far more than a socket holds.
	const asked = 2000
	stall := func(s site) socket {
		c := s.dial()
		go func() {
			for i := range asked {
				view := strings.Replace(fmt.Sprintf(worldAfter, known.Batch, known.Epoch), "{", fmt.Sprintf(`{"view":%d,`, i+1), 1)
				if c.Write(t.Context(), websocket.MessageText, []byte(view)) != nil {
					return
				}
			}
		}()
		return c
	}
	slow, sent := stall(s), 0.0
	f.Eventually("the socket is full", func() bool {
		was := sent
		sent = s.metric("georefresh_live_messages_total")
		return sent > 0 && sent == was
	})
	quick := s.dial()
	quick.ask(world)
	assert.Equal(t, []string{paris.String()}, quick.through(f.rename(1, "one")).Tiles)
	last := f.rename(2, "two")
	assert.Equal(t, []string{lima.String()}, quick.through(last).Tiles)
	require.Less(t, s.metric("georefresh_live_messages_total"), float64(asked))
	assert.Subset(t, slow.through(last).Tiles, []string{paris.String(), lima.String()})
	_ = slow.CloseNow()

	stall(strict)
	f.Eventually("the slow client is dropped", func() bool {
		return strict.metric("georefresh_live_slow_clients_total") == 1 && strict.metric("georefresh_live_clients") == 0
	})
}

func TestTheLimitsOfLive(t *testing.T) {
	f := prepare(t, cities)
	pipelines := "p: {source: {table: t}, target: {table: live.t}}\n"
	for i := range 64 {
		pipelines += fmt.Sprintf("p%[1]d: {source: {table: t}, target: {table: live.t%[1]d}}\n", i)
	}
	f.Configure(pipelines)
	f.Refresh("p")
	s := f.serveWith("live: {clients: 2}")
	c, greedy := s.dial(), s.dial()
	_, status := s.tryDial(nil)
	assert.Equal(t, http.StatusServiceUnavailable, status)

	for text, want := range map[string]string{
		`[`:                                  "a JSON object",
		`null`:                               "layer is required",
		`{"layer":"<\"x","bbox":[0,0,1,1]}`:  "no such pipeline",
		`{"layer":"p","bbox":[0,0,1]}`:       "four numbers",
		`{"layer":"p","bbox":[0,5,1,1]}`:     "south not above north",
		`{"layer":"p","bbox":[0,0,1e999,1]}`: "bbox",
		`{"layer":"p","bbox":[0,0,1,1],"after":-1}`:              "negative",
		`{"layer":"p","bbox":[0,0,1,1],"view":"x"}`:              "view cannot be a JSON string",
		`{"layer":"p","bbox":[0,0,1,1],"minzoom":5,"maxzoom":4}`: "above maxzoom",
	} {
		m := c.ask("%s", text)
		assert.Equal(t, "error", m.Type, text)
		assert.Contains(t, m.Error, want, text)
	}
	c.ask(world)
	many := c.through(f.change("INSERT INTO t SELECT i, '', '', ST_Point(i % 50, i / 50, 4326) FROM generate_series(10, 1200) i"))
	assert.True(t, many.All)
	assert.Empty(t, many.Tiles)

	for i := range 64 {
		assert.Contains(t, greedy.ask(`{"layer":"p%d","bbox":[0,0,1,1]}`, i).Error, "has not run yet")
	}
	assert.Contains(t, greedy.ask(world).Error, "at most 64 layers")
	require.NoError(t, greedy.Write(t.Context(), websocket.MessageText, make([]byte, 4097)))
	_, _, err := greedy.Read(t.Context())
	assert.Equal(t, websocket.StatusMessageTooBig, websocket.CloseStatus(err))
	f.Eventually("its place is free", func() bool { return s.metric("georefresh_live_clients") == 1 })
	s.dial()
}
