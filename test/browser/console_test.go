package browser

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/console"
)

const markup = `<img src=x onerror=alert(1)><b>bold</b>`

func (p page) awaitText(selector, text string) {
	p.t.Helper()
	p.await("[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q))", selector, text)
}

func (f fixture) openConsole(width, height int64, allowed ...string) page {
	f.T.Helper()
	p := open(f.T, "about:blank", width, height, allowed...)
	// Navigate would wait for a page to load that replaces itself.
	p.exec("setTimeout(() => location.assign(%q), 100)", strings.Replace(f.gate.URL, "//", "//me:"+token+"@", 1)+"/#5/0/0")
	p.until("the page has dropped the token from its address", func() bool {
		// This fails while one page replaces the other.
		dropped, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("document.URL.startsWith('http://127.')"))
		return err == nil && dropped
	})
	p.awaitText("#connection", "Live")
	p.exec(`window.map = (await import(new URL("console/main.js", location.href))).atlas.map`)
	return p
}

func TestConsole(t *testing.T) {
	f := setup(t, "/behind/a/proxy", console.Options{TemporalUI: "http://localhost:1/", Namespace: "maps"})
	p := f.openConsole(1010, 560)
	p.awaitText(".card", "Following")
	p.awaitText(".card", "5 features")

	t.Log("a change flashes, and moves the picture")
	p.has(west, "#000001")
	south := place{-2, -2}
	land, sea := p.pixel(west), p.pixel(south)
	require.NotEqual(t, land, sea)
	p.exec(`const canvas = document.getElementById("flashes"), {x, y} = map.project(%v);
		(function look() {
			window.flashed = canvas.getContext("2d").getImageData(x, y, 1, 1).data[3] > 0;
			if (!flashed) requestAnimationFrame(look);
		})()`, west)
	var colour string
	p.until("a tile flashes", func() bool {
		colour = f.paint("west")
		return eval[bool](p, "flashed")
	})
	f.Exec("UPDATE t SET geom = ST_Translate(geom, 0, -4) WHERE id = 'west'")
	p.has(south, colour)
	p.until("the shape has moved", func() bool { return p.pixel(south) == land && p.pixel(west) == sea })
	p.await("document.querySelector('#batches a').href.startsWith('http://localhost:1/namespaces/maps/workflows/run-')")

	t.Log("above maxzoom, after panning away, and after a cut")
	p.jump(east, 9, 0)
	p.has(east, f.paint("east"))
	p.jump(far, 9, 0)
	colour = f.paint("east")
	p.jump(east, 9, 0)
	p.has(east, colour)
	f.gate.refuseSockets.Store(true)
	f.gate.cut()
	p.awaitText("#connection", "Reconnecting")
	colour = f.paint("east")
	f.gate.refuseSockets.Store(false)
	p.has(east, colour)

	t.Log("a feature's properties stay current, and stay text")
	p.do(chromedp.MouseClickXY(p.pointOf(east)))
	p.awaitText(".feature dd", colour)
	f.Exec("UPDATE t SET colour = $1 WHERE id = 'east'", markup)
	p.awaitText(".feature dd", markup)
	p.do(chromedp.KeyEvent(kb.Escape))
	p.await("!document.querySelector('.feature')")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.awaitText(".feature dd", markup)

	t.Log("dead letters are drawn or listed, and stay text")
	f.Exec(`INSERT INTO t (id, geom) VALUES ($1, 'SRID=4326;POLYGON((20 20, 21 21, 20 20, 20 20))'), ('nowhere', 'POINT(1 1)')`, markup)
	f.Exec("UPDATE t SET geom = ST_Translate(geom, 0, 90) WHERE id = 'east'")
	p.awaitText("#letters code", markup)
	p.awaitText(".pin", markup)
	p.awaitText(".pin", "out of range")
	p.awaitText("#letters li:has(.unplaced)", "nowhere")
	p.await("map.queryRenderedFeatures(map.project(%v), {layers: ['dead areas']}).length", east)
	require.Zero(t, eval[int](p, "document.querySelectorAll('main img, main b, nav img, nav b').length"))

	t.Log("focus lasts while the page is drawn anew")
	p.exec("document.querySelector('#batches a').focus(); window.focused = document.activeElement")
	f.paint("fiji")
	p.await("document.querySelector('#batches a') !== focused")
	require.True(t, eval[bool](p, "document.activeElement === focused"))

	t.Log("an outage is said, and passes")
	f.gate.failAPI.Store(true)
	p.awaitText("#trouble", "out of date")
	f.gate.failAPI.Store(false)
	p.awaitText("#connection", "Live")

	p.do(chromedp.EmulateViewport(360, 640))
	p.await("innerWidth === 360 && document.documentElement.scrollWidth <= 360")
}

// A folder on another origin stands in for the CDN.
func TestConsoleTakesOnlyThePinnedMapLibre(t *testing.T) {
	var altered atomic.Value
	altered.Store("")
	cdn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		content, err := os.ReadFile(nodeModules + "maplibre-gl/dist/" + name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		if name == altered.Load() {
			content = append(content, '\n')
		}
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Type", map[string]string{".mjs": "text/javascript", ".css": "text/css"}[path.Ext(name)])
		_, _ = w.Write(content)
	}))
	t.Cleanup(cdn.Close)
	f := setup(t, "", console.Options{MapLibre: cdn.URL + "/dist"})
	p := f.openConsole(400, 400, "integrity")
	p.has(west, "#000001")

	for _, name := range []string{"maplibre-gl.mjs", "maplibre-gl-worker.mjs", "maplibre-gl.css"} {
		altered.Store(name)
		p.do(chromedp.Reload())
		p.awaitText("#map-note", "not the pinned version")
		p.awaitText(".card", "5 features")
	}
}
