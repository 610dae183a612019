package caches

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/tile"
)

// geoWebCache is a mock with the layer "ws:p", on which somebody's seed never ends.
// A truncation takes effect only after it has been seen running.
type geoWebCache struct {
	settings string
	mu       sync.Mutex
	tiles    map[gwcTile]bool
	tasks    []*gwcTask
	requests int
	abort    bool // the next task
}

type gwcTile struct {
	tile.Tile
	gridset, format, style string
}

type gwcTask struct {
	XMLName    xml.Name  `xml:"seedRequest"`
	Name       string    `xml:"name"`
	Type       string    `xml:"type"`
	Bounds     []float64 `xml:"bounds>coords>double"`
	Gridset    string    `xml:"gridSetId"`
	Format     string    `xml:"format"`
	ZoomStart  int       `xml:"zoomStart"`
	ZoomStop   int       `xml:"zoomStop"`
	Parameters []string  `xml:"parameters>entry>string"`
	id, status int
}

func (task *gwcTask) takes(t gwcTile) bool {
	const half = 20037508.34
	side := math.Ldexp(2*half, -t.Z)
	west, north := float64(t.X)*side-half, half-float64(t.Y)*side
	return t.gridset == task.Gridset && t.format == task.Format && t.style == strings.Join(task.Parameters, "=") &&
		task.ZoomStart <= t.Z && t.Z <= task.ZoomStop &&
		task.Bounds[0] <= west+side && west <= task.Bounds[2] && task.Bounds[1] <= north && north-side <= task.Bounds[3]
}

func newGeoWebCache(t *testing.T) *geoWebCache {
	g := &geoWebCache{}
	api := http.NewServeMux()
	api.HandleFunc("POST /gwc/rest/seed/ws:p.xml", func(_ http.ResponseWriter, r *http.Request) {
		g.requests++
		task := &gwcTask{id: 1 + g.requests}
		assert.NoError(t, xml.NewDecoder(r.Body).Decode(task))
		assert.Equal(t, []any{"ws:p", "truncate", 4}, []any{task.Name, task.Type, len(task.Bounds)})
		g.tasks = append(g.tasks, task)
	})
	api.HandleFunc("GET /gwc/rest/seed/ws:p.json", func(w http.ResponseWriter, _ *http.Request) {
		list := [][5]int{{10, 1e9, 86400, 1, 1}}
		for _, task := range g.tasks {
			if task.status++; g.abort {
				task.status, g.abort = -1, false
			} else if task.status == 2 {
				maps.DeleteFunc(g.tiles, func(t gwcTile, _ bool) bool { return task.takes(t) })
			}
			list = append(list, [5]int{-1, -1, -2, task.id, task.status})
		}
		g.tasks = slices.DeleteFunc(g.tasks, func(task *gwcTask) bool { return task.status != 1 })
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"long-array-array": list}))
	})
	api.HandleFunc("POST /gwc/rest/masstruncate", func(_ http.ResponseWriter, r *http.Request) {
		var body struct {
			XMLName xml.Name `xml:"truncateLayer"`
			Layer   string   `xml:"layerName"`
		}
		assert.NoError(t, xml.NewDecoder(r.Body).Decode(&body))
		assert.Equal(t, "ws:p", body.Layer)
		clear(g.tiles)
	})
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if user, password, _ := r.BasicAuth(); user != "admin" || password != secret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		assert.True(t, r.Method == http.MethodGet || r.Header.Get("Content-Type") == "text/xml")
		api.ServeHTTP(w, r)
	})
	g.settings = fmt.Sprintf(`type: geowebcache, api: '%s/gwc/rest/', user: admin, password: '${SECRET}', layer: 'ws:p',
		gridsets: [WebMercatorQuad, 'EPSG:900913'], formats: [image/png, image/jpeg], styles: [dark]`, url)
	return g
}

func (g *geoWebCache) fill(maxZoom int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tiles = map[gwcTile]bool{}
	beside := changed(14)
	beside.X++
	for _, t := range append(samples(maxZoom), beside) {
		g.tiles[gwcTile{t, "WebMercatorQuad", "image/png", ""}] = true
		g.tiles[gwcTile{t, "EPSG:900913", "image/jpeg", "STYLES=dark"}] = true
	}
}

// requireClean requires the set's tiles to be gone, and returns the others that are left.
func (g *geoWebCache) requireClean(t *testing.T, set *tile.Set) (left []tile.Tile, requests int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for cached := range g.tiles {
		require.False(t, set.Contains(cached.Tile), "%v is stale", cached)
		left = append(left, cached.Tile)
	}
	return left, g.requests
}

func TestGeoWebCacheTruncatesAndWaits(t *testing.T) {
	t.Parallel()
	g := newGeoWebCache(t)
	cache := client(t, "%s", g.settings)
	g.fill(14)
	deliver(t, cache, point())
	left, requests := g.requireClean(t, point())
	assert.Len(t, left, 2*(len(samples(14))+1-15))
	assert.Equal(t, 8, requests, "one for each gridset, format and style")

	deliver(t, cache, wholeLayer())
	left, _ = g.requireClean(t, wholeLayer())
	assert.Empty(t, left)
}

func TestGeoWebCacheGetsCoarser(t *testing.T) {
	t.Parallel()
	g := newGeoWebCache(t)
	g.fill(18)
	deliver(t, client(t, "%s, rate: 1000/s", g.settings), country())
	left, requests := g.requireClean(t, country())
	assert.Contains(t, left, unchanged(18))
	assert.LessOrEqual(t, requests, 1200)
}

func TestGeoWebCacheStartsOverAfterAnAbortedTask(t *testing.T) {
	t.Parallel()
	g := newGeoWebCache(t)
	cache := client(t, "%s", g.settings)
	g.abort = true
	g.fill(14)
	err := try(t, cache, point())
	require.ErrorContains(t, err, "aborted")
	assert.False(t, fault.IsPermanent(err))
	deliver(t, cache, point())
	g.requireClean(t, point())

	requireRefusal(t, try(t, client(t, "%s", replace(t, g.settings, "admin", "guest")), point()), "401", "user and password")
	requireRefusal(t, try(t, client(t, "%s", replace(t, g.settings, "ws:p", "ws:q")), point()), "404", "layer")
}
