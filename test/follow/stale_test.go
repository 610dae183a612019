package follow

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// foreignSite is a cache in front of a tile server that renders rows in any order.
func (f *fixture) foreignSite(purged bool) (edge *cache) {
	render := func(path string) (tile []byte) {
		at := strings.Split(path, "/")
		assert.NoError(f.T, f.Pool.QueryRow(context.Background(), `
			SELECT coalesce(ST_AsMVT(r ORDER BY random()), '') FROM (
				SELECT name, ST_AsMVTGeom(ST_Transform(geom, 3857), ST_TileEnvelope($1::text::int, $2::text::int, $3::text::int), 4096, 64) AS geom
				FROM live.t_active) r WHERE geom IS NOT NULL`, at[1], at[2], at[3]).Scan(&tile))
		return tile
	}
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(render(r.URL.Path)) }))
	f.T.Cleanup(origin.Close)
	edge = f.newCache("edge", render)
	caches := ""
	if purged {
		caches = edge.yaml("")
	}
	f.configure(fmt.Sprintf("tiles: {maxzoom: 6, public_url: '%s/{z}/{x}/{y}', origin_url: '%s/{z}/{x}/{y}', purge: [%s]}", edge.URL, origin.URL, caches))
	require.Empty(f.T, f.Refresh(f.name).Warnings)
	edge.set(func() { edge.tiles["/0/0/0"] = render("/0/0/0") })
	return edge
}

func TestAStaleTileRepeatsOnlyTheInvalidation(t *testing.T) {
	f := setup(t, byTrigger)
	edge := f.foreignSite(true)

	f.rename(1, "purged at once")
	require.Empty(t, f.Refresh(f.name).Warnings)
	require.Equal(t, 1, edge.got(2), "the order of the features is no difference")

	edge.set(func() { edge.deaf = 1 })
	f.rename(1, "purged at the second try")
	result := f.Refresh(f.name)
	require.Equal(t, []int64{1, 3}, []int64{result.Batches, f.lastBatch()})
	require.Equal(t, []int{1, 2}, []int{edge.got(2), edge.got(3)})
}

func TestACacheThatStaysStaleFailsTheRunUntilItIsMended(t *testing.T) {
	f := setup(t, byTrigger)
	edge := f.foreignSite(true)
	edge.set(func() { edge.deaf = 1000 })
	f.rename(1, "new")
	require.Contains(t, f.RefreshFails(f.name), "the cache edge still serves the tile 0/0/0 as it was before batch 2")
	require.Equal(t, 4, edge.got(2))
	f.converge()

	// A run with nothing to apply takes it up again.
	edge.set(func() { edge.deaf = 0 })
	require.Zero(t, f.Refresh(f.name).Batches)
	require.Equal(t, 5, edge.got(2))
	require.Zero(t, f.Int("SELECT count(failure) FROM georefresh.pipeline"))
}

func TestAStaleCacheThatNobodyPurgesIsReported(t *testing.T) {
	f := setup(t, byTrigger)
	f.foreignSite(false)
	f.rename(1, "new")
	require.Contains(t, f.RefreshFails(f.name), "a cache that is not under tiles.purge")
}

func TestAPublicURLThatCannotBeJudgedIsAWarning(t *testing.T) {
	f := setup(t, byTrigger)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("key") != "" {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer site.Close()
	f.Refresh(f.name)
	for query, warning := range map[string]string{"": "set tiles.origin_url", "?key=secret": "status 502"} {
		f.configure(fmt.Sprintf("tiles: {public_url: '%s/{z}/{x}/{y}%s'}", site.URL, query))
		f.rename(1, query)
		warnings := fmt.Sprint(f.Refresh(f.name).Warnings)
		require.Contains(t, warnings, warning)
		require.NotContains(t, warnings, "secret")
	}
}

// siteShowing is a cache in front of `georefresh serve` that gets purges as Martin does.
func (f *fixture) siteShowing(batch func() string) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.Header().Set("Georefresh-Batch", batch())
		}
	}))
	f.T.Cleanup(site.Close)
	f.configure(fmt.Sprintf("tiles: {maxzoom: 2, public_url: '%[1]s/t/{z}/{x}/{y}', "+
		"purge: [{type: martin, name: edge, rate: 100/s, repurge: 0s, url: '%[1]s/t/{z}/{x}/{y}'}]}", site.URL))
	f.Refresh(f.name)
	f.rename(1, "new")
}

func TestAPurgeThatLandsDuringTheTestIsNoFault(t *testing.T) {
	f := setup(t, byTrigger)
	var fetches atomic.Int64
	f.siteShowing(func() string { return fmt.Sprint(min(fetches.Add(1), 2)) })
	require.Empty(t, f.Refresh(f.name).Warnings)
	require.Greater(t, fetches.Load(), int64(2))
}

func TestAStaleTileIsTestedAgainThoughItsPurgeIsPending(t *testing.T) {
	f := setup(t, byTrigger)
	f.siteShowing(func() string {
		f.Exec("UPDATE georefresh.consumer SET not_before = now() + '2s'") // as a CDN's rate would
		return "1"
	})
	require.Contains(t, f.RefreshFails(f.name), "the cache edge still serves")
}
