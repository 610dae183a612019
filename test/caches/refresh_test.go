package caches

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

// The first place is in the tiles of changed, and the second in those of unchanged.
const createPlaces = `
	CREATE TABLE t (id int PRIMARY KEY, name text, geom geometry(Point, 4326), note text);
	INSERT INTO t VALUES (1, 'old', ST_Point(10, 50, 4326)), (2, 'other', ST_Point(-70, -30, 4326))`

// fixture is the pipeline p, and a tile server for it.
type fixture struct {
	*rig.Rig
	t       *testing.T
	origin  string
	path    string
	exclude string // columns
}

// setup starts `georefresh serve`, or else a mock of Martin without its cache.
func setup(t *testing.T, serve bool) fixture {
	f := fixture{Rig: rig.New(t), t: t}
	f.Exec(createPlaces)
	f.configure()
	f.StartWorker()
	if serve {
		f.origin, f.path = f.Serve(), servePath
	} else {
		f.origin, f.path = newMartin(t, f.Rig, "p", "live.t_active", false), martinPath
	}
	return f
}

func (f fixture) configure(caches ...string) {
	f.Configure(fmt.Sprintf("p: {source: {table: t}, transform: {exclude: [%s]}, target: {table: live.t}, tiles: {purge: [%s]}}",
		f.exclude, strings.Join(caches, ", ")))
}

// cache returns a proxy's settings. Without a second purge, a tile that is a hit stays one.
func (f fixture) cache(p proxy, more string) string {
	return fmt.Sprintf("{type: %s, name: %[1]s, url: '%s%s', repurge: 0s, %s}", p.kind, p.url, f.path, more)
}

func (f fixture) refresh() { refresh(f.Rig, "p") }

// refresh goes on where a busy machine has kept a run from purging in time.
func refresh(r *rig.Rig, pipeline string) {
	r.T.Helper()
	r.Eventually("no purge is pending", func() bool { return r.Refresh(pipeline).PurgesPending == 0 })
}

func (f fixture) rename(name string) { f.Exec("UPDATE t SET name = '" + name + "' WHERE id = 1") }

// warm fills proxies with the tiles that requireFresh looks at.
func (f fixture) warm(proxies ...proxy) {
	f.t.Helper()
	for _, p := range proxies {
		for _, zoom := range []int{3, 14} {
			p.warm(at(f.path, changed(zoom)))
			p.warm(at(f.path, unchanged(zoom)))
		}
	}
}

// requireFresh requires the changed tiles to have a name, and an unchanged one to be a hit still.
func (f fixture) requireFresh(name string, proxies ...proxy) {
	f.t.Helper()
	for _, p := range proxies {
		for _, zoom := range []int{3, 14} {
			require.Equal(f.t, []string{name}, names(f.Rig, get(f.t, p.url+at(f.path, changed(zoom)))), "%s at zoom %d", p.kind, zoom)
		}
		require.True(f.t, p.hit(at(f.path, unchanged(3))), p.kind)
	}
}

func names(r *rig.Rig, got answer) (names []string) {
	for _, feature := range r.Features([]byte(got.body)) {
		names = append(names, fmt.Sprint(feature.Properties["name"]))
	}
	return names
}

// Each proxy is alone before the origin, and is also under the other one.
func TestStackedProxies(t *testing.T) {
	forEachProxy(t, func(t *testing.T, kind string) {
		for origin, serve := range map[string]bool{"serve": true, "martin": false} {
			t.Run(origin, func(t *testing.T) {
				t.Parallel()
				f := setup(t, serve)
				inner := startProxy(t, kind, f.origin)
				outer := startProxy(t, map[string]string{"varnish": "nginx", "nginx": "varnish"}[kind], inner.url)
				f.configure(f.cache(inner, ""), f.cache(outer, "after: ["+kind+"]"))
				f.refresh()

				f.warm(outer, inner)
				f.rename("new")
				f.refresh()
				f.requireFresh("new", outer, inner)
				assert.True(t, outer.hit(at(f.path, unchanged(14))))
				assert.True(t, inner.hit(at(f.path, unchanged(14))))

				f.configure(f.cache(inner, "max_tiles: 5"), f.cache(outer, "max_tiles: 5, after: ["+kind+"]"))
				f.warm(outer, inner)
				f.rename("coarse")
				f.refresh()
				f.requireFresh("coarse", outer, inner)

				f.warm(outer, inner)
				f.exclude = "note"
				f.configure(f.cache(inner, ""), f.cache(outer, "after: ["+kind+"]"))
				f.rename("loaded anew")
				f.refresh()
				assert.False(t, outer.hit(at(f.path, unchanged(3))), "dropping a column purges the whole layer")
				outer.warm(at(f.path, unchanged(3)))
				f.requireFresh("loaded anew", outer)

				if serve {
					f.requireServesMaps(outer)
				}
			})
		}
	})
}

// requireServesMaps requires all that a map needs of `georefresh serve` to get through a proxy.
func (f fixture) requireServesMaps(p proxy) {
	t, path := f.t, at(f.path, changed(14))
	p.warm(path)
	got := get(t, p.url+path, "Accept-Encoding: gzip")
	assert.NotEmpty(t, got.header.Get("Georefresh-Batch"))
	assert.Equal(t, "no-cache", got.header.Get("Cache-Control"))
	assert.NotEmpty(t, got.header.Get("CDN-Cache-Control"))
	assert.Contains(t, got.header.Get("Cache-Tag"), "p/0/0/0/all")
	assert.Equal(t, []string{"*"}, got.header.Values("Access-Control-Allow-Origin"))
	assert.Equal(t, http.StatusNotModified, ask(t, http.MethodGet, p.url+path, "Accept-Encoding: gzip", "If-None-Match: "+got.header.Get("ETag")).status)
	assert.Equal(t, http.StatusNoContent, ask(t, http.MethodOptions, p.url+path).status)
	p.warm("/tiles/p/14/0/0.mvt") // an empty one
	assert.Contains(t, get(t, p.url+"/tiles/p.json").body, p.url+f.path)

	socket, _, err := websocket.Dial(t.Context(), p.url+"/live", nil) //nolint:bodyclose // the socket owns it
	require.NoError(t, err)
	defer socket.Close(websocket.StatusNormalClosure, "")
	require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte(`{"layer":"p","bbox":[9,49,11,51],"minzoom":3,"maxzoom":3}`)))
	_, message, err := socket.Read(t.Context())
	require.NoError(t, err)
	assert.Contains(t, string(message), `"type":"tiles"`)
}

func TestAReplicaThatIsDownHoldsUpOnlyWhatIsStackedOnIt(t *testing.T) {
	t.Parallel()
	f := setup(t, true)
	up, down := startProxy(t, "nginx", f.origin), startProxy(t, "nginx", f.origin)
	stacked, unrelated := startProxy(t, "nginx", down.url), startProxy(t, "varnish", f.origin)
	way := newGate(t, down.url)
	f.configure(
		f.cache(up, fmt.Sprintf("replicas: ['%s', '%s']", way.url, up.url)),
		replace(t, f.cache(stacked, "after: [nginx]"), "name: nginx", "name: stacked"),
		f.cache(unrelated, ""))
	f.refresh()
	f.warm(up, down, stacked, unrelated)

	way.down.Store(true)
	f.rename("new")
	assert.NotZero(t, f.Refresh("p").PurgesPending)
	for _, p := range []proxy{up, unrelated} {
		for _, zoom := range []int{3, 14} {
			f.Eventually("it is purged", func() bool { return names(f.Rig, get(t, p.url+at(f.path, changed(zoom))))[0] == "new" })
		}
	}
	f.requireFresh("old", down, stacked)
	assert.True(t, stacked.hit(at(f.path, changed(14))), "it would only fetch the old tile again")

	way.down.Store(false)
	f.Eventually("the purge gets through", func() bool { return !stacked.hit(at(f.path, changed(14))) })
	f.refresh()
	f.requireFresh("new", up, down, stacked, unrelated)
}
