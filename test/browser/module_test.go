package browser

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/console"
)

var origin, west, east, far = place{0, 0}, place{-2, 2}, place{2, 2}, place{90, -40}

const westTile, eastTile = "5/15/15", "5/16/15"

// plain is testdata/plain.html, on another origin than the server's.
type plain struct {
	fixture
	page
}

func (f fixture) openPlain(npmPackage, script, query string) plain {
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(nodeModules+npmPackage+"/dist")))
	mux.Handle("/plain.html", http.FileServer(http.Dir("testdata")))
	site := httptest.NewServer(mux)
	f.T.Cleanup(site.Close)
	p := plain{f, open(f.T, site.URL+"/plain.html?server="+f.gate.URL+"&script="+script+query, 400, 300)}
	p.await("window.goLive")
	return p
}

// The steps share a page, which is never loaded again. Each starts at zoom 5 over 0, 0.
func TestModule(t *testing.T) {
	t.Parallel()
	for npmPackage, script := range map[string]string{"maplibre-gl": "maplibre-gl.mjs", "maplibre-gl-5": "maplibre-gl.js"} {
		t.Run(npmPackage, func(t *testing.T) {
			f := setup(t, "", console.Options{})
			f.gate.refuseSockets.Store(true)
			p := f.openPlain(npmPackage, script, "")
			for _, step := range []func(plain){
				plain.catchesUpWhenTheSocketOpens,
				plain.fetchesOnlyWhatChanged,
				plain.catchesUpAfterPanningAway,
				plain.catchesUpAfterZoomingAway,
				plain.followsAboveMaxZoom,
				plain.followsAcrossTheAntimeridian,
				plain.followsWithPitch,
				plain.fetchesAgainWhatWasLoading,
				plain.keepsUpWithABusyTile,
				plain.keepsThePictureWhileTilesFail,
				plain.resumesAfterACut,
				plain.givesUpASilentSocket,
				plain.followsANewSource,
				plain.stops,
			} {
				p.await("map.loaded()")
				p.jump(origin, 5, 0)
				step(p)
			}
		})
	}
}

func TestModuleOnAMapThatHasItsTiles(t *testing.T) {
	p := setup(t, "", console.Options{}).openPlain("maplibre-gl", "maplibre-gl.mjs", "&late")
	p.shows(west, "#000001")
	p.jump(place{178, 2}, 5, 0)
	inCache, inView := p.paint("west"), p.paint("fiji")
	p.exec("goLive()")
	p.shows(place{178, 2}, inView)
	p.jump(origin, 5, 0)
	p.shows(west, inCache)

	p.exec("goLive()")
	require.Equal(t, []string{`the source "shapes" is live already`}, eval[[]string](p.page, "heard.errors"))
	p.shows(west, p.paint("west"))
}

// settle waits until the page has heard of everything and dealt with it, and forgets what it has fetched.
func (p plain) settle() {
	p.has(east, p.paint("east"))
	p.await("map.areTilesLoaded()")
	p.gate.takeFetched()
}

// requireFetched ends with a change in the east, so that any fetch too many has had its turn.
func (p plain) requireFetched(tiles ...string) {
	p.t.Helper()
	p.has(east, p.paint("east"))
	require.Equal(p.t, append(tiles, eastTile), p.gate.takeFetched())
}

func (p plain) catchesUpWhenTheSocketOpens() {
	p.shows(west, "#000001")
	colour := p.paint("west")
	p.gate.refuseSockets.Store(false)
	p.shows(west, colour)
	require.Equal(p.t, "live", eval[string](p.page, "handle.state"))
}

func (p plain) fetchesOnlyWhatChanged() {
	p.settle()
	p.paint("fiji")
	p.shows(west, p.paint("west"))
	require.Equal(p.t, `["p",false,[{"z":5,"x":15,"y":15}]]`,
		eval[string](p.page, "JSON.stringify(['layer', 'all', 'tiles'].map((key) => heard.purges.at(-1)[key]))"))
	p.requireFetched(westTile)
}

// The east stays in view and changes too, so it is dirty since the west left, and yet up to date.
func (p plain) catchesUpAfterPanningAway() {
	p.jump(place{5.6, 0}, 5, 0)
	p.settle()
	colour := p.paint("west")
	p.settle()
	p.paint("fiji")
	p.jump(origin, 5, 0)
	p.shows(west, colour)
	p.requireFetched(westTile)
}

func (p plain) catchesUpAfterZoomingAway() {
	p.jump(origin, 3, 0)
	colour := p.paint("west")
	p.shows(west, colour)
	p.jump(origin, 5, 0)
	p.settle() // until then, the tile of zoom 3 may stand in
	p.shows(west, colour)
}

// MapLibre 6 cuts the tile into slices up to zoom 18, and stretches those beyond.
func (p plain) followsAboveMaxZoom() {
	for _, zoom := range []float64{9, 19.5} {
		p.jump(west, zoom, 0)
		p.shows(west, p.paint("west"))
	}
	p.jump(far, 9, 0)
	colour := p.paint("west")
	p.jump(west, 9, 0)
	p.shows(west, colour)
}

func (p plain) followsAcrossTheAntimeridian() {
	p.jump(place{180, 0}, 5, 0)
	p.shows(place{178, 2}, p.paint("fiji"))
	p.shows(place{182, 2}, p.paint("samoa"))
	p.jump(place{-180, 0}, 5, 0)
	p.shows(place{-182, 2}, p.paint("fiji"))
}

func (p plain) followsWithPitch() {
	p.exec("map.setMaxPitch(75)")
	p.jump(place{-2, 2}, 5, 75)
	p.shows(place{-3, 16}, p.paint("north"))
	p.shows(west, p.paint("west"))
}

// The tile's first load has the old bytes, and ends after the notice.
func (p plain) fetchesAgainWhatWasLoading() {
	p.gate.holdTiles.Store(true)
	p.exec("map.jumpTo({zoom: 2.5})")
	p.until("the tiles have been rendered", func() bool { return p.gate.held.Load() == 4 })
	p.exec("heard.purges = []")
	colour := p.paint("west")
	p.await("heard.purges.some((purge) => purge.tiles[0].z === 2)")
	p.gate.holdTiles.Store(false)
	p.shows(west, colour)
}

// Each fetch outlasts several notices. The changes go on until the map has shown three of them.
func (p plain) keepsUpWithABusyTile() {
	p.has(west, p.paint("west"))
	p.gate.slowTiles.Store(true)
	p.exec(`window.seen = new Set();
		window.watching = map.on("render", () => seen.add(map.queryRenderedFeatures(map.project(%v))[0]?.properties.colour ?? "nothing"));
		map.repaint = true`, west)
	p.until("the map moves on", func() bool {
		p.Exec("UPDATE t SET colour = '#' || left(md5(colour), 6) WHERE id = 'west'")
		time.Sleep(50 * time.Millisecond)
		return eval[int](p.page, "seen.size") > 3
	})
	p.shows(west, p.paint("west"))
	p.gate.slowTiles.Store(false)
	p.exec("watching.unsubscribe(); map.repaint = false")
	require.NotContains(p.t, eval[[]string](p.page, "[...seen]"), "nothing")
}

func (p plain) keepsThePictureWhileTilesFail() {
	before := p.paint("west")
	p.has(west, before)
	p.gate.failTiles.Store(true)
	after := p.paint("west")
	p.await("heard.errors.some((message) => message.includes('502'))")
	p.exec("await map.redraw()")
	require.Equal(p.t, before, p.pixel(west))
	p.gate.failTiles.Store(false)
	p.shows(west, after)
}

func (p plain) resumesAfterACut() {
	p.settle()
	p.gate.refuseSockets.Store(true)
	p.gate.cut()
	p.await("handle.state === 'reconnecting'")
	colour := p.paint("west")
	p.gate.refuseSockets.Store(false)
	p.shows(west, colour)
	p.requireFetched(westTile)
}

func (p plain) givesUpASilentSocket() {
	p.gate.mute.Store(true)
	p.gate.refuseSockets.Store(true)
	colour := p.paint("west")
	p.exec("heard.states = []; skipAhead()")
	p.gate.mute.Store(false)
	p.gate.refuseSockets.Store(false)
	p.shows(west, colour)
	p.await("heard.states.join() === 'reconnecting,live'")
}

func (p plain) followsANewSource() {
	p.exec("await map.setStyle(style, {diff: false}).once('style.load')")
	p.await("map.loaded()")
	p.shows(west, p.paint("west"))
}

func (p plain) stops() {
	p.exec("handle.stop()")
	require.Equal(p.t, "stopped", eval[string](p.page, "heard.states.at(-1)"))
	p.until("the sockets are closed", func() bool { return p.gate.sockets.Load() == 0 })
	colour := p.paint("fiji")
	p.jump(place{178, 2}, 5, 0)
	p.shows(place{178, 2}, colour) // The source still loads tiles.
}
