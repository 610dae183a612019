package serve

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/tile"
)

func TestATilesHeaders(t *testing.T) {
	f := setup(t, cities)
	s := f.serve()
	plain, packed := s.tile(paris), s.tile(paris, "Accept-Encoding", "br, gzip;q=0.5")
	for name, want := range map[string]string{
		"Content-Type": "application/vnd.mapbox-vector-tile", "Content-Encoding": "", "Vary": "Accept-Encoding",
		"Cache-Control": "no-cache", "Surrogate-Control": "max-age=86400", "CDN-Cache-Control": "max-age=86400", "X-Accel-Expires": "86400",
		"Surrogate-Key": strings.Join(paris.Tags("p"), " "), "Cache-Tag": strings.Join(paris.Tags("p"), ","),
		"Access-Control-Allow-Origin": "*", "Georefresh-Thinned": "",
	} {
		assert.Equal(t, want, plain.Get(name), name)
	}
	assert.Contains(t, plain.Get("Access-Control-Expose-Headers"), "Georefresh-Batch")

	reader, err := gzip.NewReader(bytes.NewReader(packed.body))
	require.NoError(t, err)
	unpacked, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, plain.body, unpacked)
	assert.Equal(t, "gzip", packed.Get("Content-Encoding"))
	assert.NotEqual(t, plain.Get("ETag"), packed.Get("ETag"))
	assert.Equal(t, plain.body, s.tile(paris, "Accept-Encoding", "*, gzip;q=0").body)
	assert.Equal(t, plain.body, s.get(pathOf(paris)+"?v=2").body)

	head := s.do(http.MethodHead, pathOf(paris))
	assert.Equal(t, strconv.Itoa(len(plain.body)), head.Get("Content-Length"))
	assert.Equal(t, plain.Get("ETag"), head.Get("ETag"))

	empty := s.tile(tile.Tile{Z: 10}, "Accept-Encoding", "gzip")
	assert.Empty(t, empty.body)
	assert.Empty(t, empty.Get("Content-Encoding"))
	assert.NotEmpty(t, empty.Get("Surrogate-Control"))

	other := f.serveWith("max_age: 1m, shared_max_age: 0s")
	same := other.tile(paris)
	assert.Equal(t, plain.Get("ETag"), same.Get("ETag"))
	assert.Equal(t, "max-age=60", same.Get("Cache-Control"))
	assert.Equal(t, []string{"max-age=0", "0"}, []string{same.Get("Surrogate-Control"), same.Get("X-Accel-Expires")})

	known := other.get(pathOf(paris), "If-None-Match", `"other", W/`+plain.Get("ETag"))
	assert.Equal(t, http.StatusNotModified, known.status)
	assert.Equal(t, plain.batch(), known.batch())
	assert.Equal(t, plain.Get("Surrogate-Key"), known.Get("Surrogate-Key"))
	f.rename(1, "Lutetia")
	s.tile(paris, "If-None-Match", plain.Get("ETag"), "If-Modified-Since", "Fri, 01 Jan 2100 00:00:00 GMT")
}

func TestLastModifiedNeverHidesAChange(t *testing.T) {
	f := setup(t, cities)
	servers := []site{f.serve(), f.serve()}
	var stamp string
	f.Eventually("an unchanged tile earns a 304", func() bool {
		stamp = servers[0].tile(paris).Get("Last-Modified")
		return servers[0].get(pathOf(paris), "If-Modified-Since", stamp).status == http.StatusNotModified
	})
	for i := range 4 { // several to the second, unless the machine is busy
		f.rename(1, fmt.Sprint(i))
		held := stamp
		for _, s := range servers {
			r := s.tile(paris, "If-Modified-Since", held)
			assert.Equal(t, []string{fmt.Sprint(i)}, f.names(r))
			stamp = r.Get("Last-Modified")
		}
	}
}

func TestBadRequests(t *testing.T) {
	s := setup(t, cities, "tiles: {minzoom: 2, maxzoom: 12}").serve()
	for path, status := range map[string]int{
		"/tiles/p/3/8/0.mvt": 400, "/tiles/p/3/0/-1.mvt": 400, "/tiles/p/-1/0/0.mvt": 400, "/tiles/p/25/0/0.mvt": 400, "/tiles/p/3/01/0.mvt": 400,
		"/tiles/p/3/+1/0.mvt": 400, "/tiles/p/z/x/y.mvt": 400, "/tiles/p/3/99999999999999999999/0.mvt": 400,
		"/tiles/p/1/0/0.mvt": 404, "/tiles/p/13/0/0.mvt": 404, "/tiles/p/3/0/0.png": 404, "/tiles/%70/3/0/0.mvt": 404, "/tiles/p/3/0": 404,
		"/tiles/q/3/0/0.mvt": 404, "/tiles/q.json": 404, "/tiles/p": 404, "/tiles/%00.json": 404, "/tiles/": 404, "/live": 426,
	} {
		r := s.get(path)
		assert.Equal(t, status, r.status, path)
		assert.NotEmpty(t, r.body, path)
		assertNotKept(t, r)
	}
	assert.Equal(t, "this layer has the zooms 2 to 12\n", string(s.get("/tiles/p/13/0/0.mvt").body))
	assert.Equal(t, http.StatusMethodNotAllowed, s.do(http.MethodPost, pathOf(paris)).status)
	assert.EqualValues(t, 8, s.metric(`georefresh_http_requests_total{code="400",route="tile"}`))
	assert.Zero(t, s.renders())
}

func TestTileJSON(t *testing.T) {
	f := setup(t, cities+"; DELETE FROM t WHERE id = 3", "tiles: {minzoom: 1, maxzoom: 12, properties: [id, name]}")
	s := f.serve()
	doc := s.describe()
	assert.Equal(t, "3.0.0", doc.TileJSON)
	assert.Equal(t, []string{s.url + "/tiles/p/{z}/{x}/{y}.mvt"}, doc.Tiles)
	assert.Equal(t, []int{1, 12}, []int{doc.MinZoom, doc.MaxZoom})
	assert.Equal(t, "p", doc.VectorLayers[0].ID)
	assert.Equal(t, map[string]string{"id": "Number", "name": "String"}, doc.VectorLayers[0].Fields)
	assert.InDeltaSlice(t, []float64{-180, -85.05, 180, 85.05}, doc.Bounds, 0.01, "a map must also ask for the tiles of rows to come")
	assert.InDeltaSlice(t, []float64{-77.04, -12.05, 2.35, 48.85}, doc.Georefresh.Extent, 0.01)
	assert.InDeltaSlice(t, []float64{-37.345, 18.4, 2}, doc.Center, 0.01)
	assert.EqualValues(t, doc.Georefresh.Batch, s.metric(`georefresh_layer_batch{layer="p"}`))

	assert.Equal(t, "https://maps.test/tiles/p/{z}/{x}/{y}.mvt", s.describe("Host", "maps.test", "X-Forwarded-Proto", "https").Tiles[0])
	public := f.serveWith("public_url: 'https://cdn.test/gis/'").describe()
	assert.Equal(t, "https://cdn.test/gis/tiles/p/{z}/{x}/{y}.mvt", public.Tiles[0])
	assert.Equal(t, doc.Georefresh, public.Georefresh)

	f.configure("transform: {extent: [-80, -20, 10, 50]}")
	f.Refresh("p")
	assert.Equal(t, []float64{-80, -20, 10, 50}, s.describe().Bounds)
}
