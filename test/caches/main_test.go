// Package caches tests purges through real Varnish and nginx, with the shipped
// configurations, and against mocks of the products that cannot be run here.
package caches

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/purge"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/internal/tile"
)

// secret is every mock's token or password, and is in the variable SECRET.
const secret = "open-sesame"

func TestMain(m *testing.M) {
	if err := os.Setenv("SECRET", secret); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// The paths of the layer p at `georefresh serve` and at Martin.
const (
	servePath  = "/tiles/p/{z}/{x}/{y}.mvt"
	martinPath = "/p/{z}/{x}/{y}"
)

// client makes the client for a cache's settings, written as in the file.
func client(t *testing.T, format string, args ...any) purge.Cache {
	t.Helper()
	text := "{database: 'postgres://db/gis', pipelines: {p: {source: {table: t}, target: {table: u}, tiles: {purge: [{%s}]}}}}"
	c, err := config.Parse("georefresh.yml", fmt.Appendf(nil, text, fmt.Sprintf(format, args...)))
	require.NoError(t, err)
	return purge.New(c.Pipelines["p"].Tiles.Purge[0])
}

// deliver requires a purge to succeed.
func deliver(t *testing.T, cache purge.Cache, set *tile.Set) {
	t.Helper()
	require.NoError(t, try(t, cache, set))
}

func try(t *testing.T, cache purge.Cache, set *tile.Set) error {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	return cache.Purge(ctx, purge.Request{Pipeline: "p", Batch: 1, Tiles: set})
}

// point dirties one tile at each zoom up to 14, those that changed() names.
func point() *tile.Set {
	set := tile.NewSet(tile.Grid{MaxZoom: 14})
	set.Add(geom.NewPointFlat(geom.XY, []float64{10, 50}))
	return set
}

// country dirties some hundred million tiles, to zoom 18.
func country() *tile.Set {
	set := tile.NewSet(tile.Grid{MaxZoom: 18, Buffer: 64})
	set.Add(geom.NewPolygonFlat(geom.XY, []float64{6, 47, 15, 48, 14, 54, 7, 55, 6, 47}, []int{10}))
	return set
}

func wholeLayer() *tile.Set {
	set := point()
	set.AddAll()
	return set
}

// changed is a tile of point and of country, and unchanged one that is far from both.
func changed(zoom int) tile.Tile   { return rig.TileAt(zoom, 10, 50) }
func unchanged(zoom int) tile.Tile { return rig.TileAt(zoom, -70, -30) }

// samples returns tiles of each zoom in and round country, and far from it.
func samples(maxZoom int) []tile.Tile {
	var tiles []tile.Tile
	seen := map[tile.Tile]bool{}
	for z := range maxZoom + 1 {
		for _, p := range [][2]float64{{10, 50}, {6, 47}, {15, 48}, {14, 54}, {7, 55}, {6.5, 51}, {16, 51}, {-70, -30}} {
			if t := rig.TileAt(z, p[0], p[1]); !seen[t] {
				tiles, seen[t] = append(tiles, t), true
			}
		}
	}
	return tiles
}

func at(template string, t tile.Tile) string { return tile.Template(template).Of(t) }

// answer is a whole response.
type answer struct {
	status int
	header http.Header
	body   string
}

var plainClient = &http.Client{Timeout: rig.Patience, Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}

// send makes a request with headers written as "Name: value".
func send(ctx context.Context, method, url string, headers ...string) (answer, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return answer{}, err
	}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		if req.Header.Set(name, value); name == "Host" {
			req.Host = value
		}
	}
	resp, err := plainClient.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body)}, err
}

func ask(t testing.TB, method, url string, headers ...string) answer {
	t.Helper()
	got, err := send(t.Context(), method, url, headers...)
	require.NoError(t, err)
	return got
}

// get fetches what must be there.
func get(t testing.TB, url string, headers ...string) answer {
	t.Helper()
	got := ask(t, http.MethodGet, url, headers...)
	require.Contains(t, []int{http.StatusOK, http.StatusNoContent}, got.status, "%s: %s", url, got.body)
	return got
}
