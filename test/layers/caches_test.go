package layers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/console"
	"github.com/georefresh/georefresh/internal/invalidate"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/server"
	"github.com/georefresh/georefresh/internal/status"
)

// proxies stands in for Varnish at /inner and /outer, and notes what they are told.
type proxies struct {
	*httptest.Server
	// down makes the inner one fail for the rollup.
	down atomic.Bool

	mu   sync.Mutex
	told []string
}

func newProxies(t *testing.T) *proxies {
	p := &proxies{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet: // a tile from before the first batch
			w.Header().Set("Georefresh-Batch", "0")
		case p.down.Load() && strings.HasPrefix(r.URL.Path, "/inner/tiles/by_region/"):
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			p.mu.Lock()
			defer p.mu.Unlock()
			p.told = append(p.told, r.Method+" "+r.URL.Path)
			w.Header().Set("Georefresh-Purged", map[string]string{"PURGE": "tile", "BAN": "ban"}[r.Method])
		}
	}))
	t.Cleanup(p.Close)
	return p
}

// of returns what they were told of a layer, such as "PURGE inner".
func (p *proxies) of(layer string) (told []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, line := range p.told {
		if start, _, found := strings.Cut(line, "/tiles/"+layer+"/"); found {
			told = append(told, strings.Replace(start, "/", "", 1))
		}
	}
	return told
}

func (p *proxies) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.told = nil
}

// tiles has one zoom, and so one tile for each change.
func (p *proxies) tiles(repurge string) string {
	return fmt.Sprintf(`tiles: {maxzoom: 0, purge: [
			{type: varnish, name: inner, url: "%[1]s/inner/tiles/p/{z}/{x}/{y}.mvt", repurge: %[2]s},
			{type: varnish, name: outer, url: "%[1]s/outer/tiles/p/{z}/{x}/{y}.mvt", repurge: 0s, after: [inner]}]}`, p.URL, repurge)
}

func TestARollupsPurgesOutlastACacheThatIsDown(t *testing.T) {
	f, caches := setup(t), newProxies(t)
	f.configure(caches.tiles("0s"), "rollups: ["+byRegion+"}]")
	f.StartWorker()
	f.Refresh("p")
	assert.Equal(t, []string{"BAN inner", "BAN outer"}, slices.Compact(caches.of("by_region")))
	r := f.runtime()
	url := f.Serve()
	viewer := f.watch(url, "by_region")
	before := viewer.last.Batch

	caches.forget()
	caches.down.Store(true)
	f.Exec("UPDATE t SET mag = 7 WHERE id = 1")
	result := f.Refresh("p")
	assert.EqualValues(t, 2, result.PurgesPending)
	assert.Contains(t, strings.Join(result.Warnings, "\n"), "pending for the cache by_region/inner")
	assert.Equal(t, []string{"PURGE inner", "PURGE outer"}, caches.of("p"), "the pipeline's own layer does not wait")
	assert.Empty(t, caches.of("by_region"))
	assert.Contains(t, f.get(url+"/tiles/by_region.json").body, fmt.Sprintf(`"georefresh":{"batch":%d,`, before), "open maps wait for the caches")
	assert.Contains(t, f.get(url+"/metrics").body, `georefresh_purges_pending{cache="by_region/outer",pipeline="p"} 1`)
	s, err := status.Of(t.Context(), r, "p")
	require.NoError(t, err)
	assert.EqualValues(t, 2, s.PurgesPending)
	unlisted, err := status.Unlisted(t.Context(), r)
	require.NoError(t, err)
	assert.Empty(t, unlisted)

	require.NoError(t, r.SetPaused(t.Context(), "p", true))
	caches.down.Store(false)
	assert.Equal(t, []string{"0/0/0"}, viewer.until(func(m message) bool { return m.Batch > before }))
	assert.Equal(t, []string{"PURGE inner", "PURGE outer"}, caches.of("by_region"))

	t.Log("the command purge covers it, and its outbox keeps to the retention")
	require.NoError(t, r.SetPaused(t.Context(), "p", false))
	caches.forget()
	f.Exec("UPDATE georefresh.batch SET applied_at = now() - interval '8 days'")
	p, err := r.Find(t.Context(), "p")
	require.NoError(t, err)
	require.NoError(t, invalidate.Layer(t.Context(), p))
	f.Refresh("p")
	assert.Equal(t, []string{"BAN inner", "BAN outer"}, caches.of("by_region"))
	assert.EqualValues(t, 2, f.Int("SELECT count(*) FROM georefresh.outbox"), "one entry for each layer")

	t.Log("a stale tile has its own layer purged again")
	caches.forget()
	f.configure(caches.tiles("0s"), "rollups: ["+byRegion+`, tiles: {public_url: "`+caches.URL+`/outer/tiles/by_region/{z}/{x}/{y}.mvt"}}]`)
	f.Exec("UPDATE t SET mag = 8 WHERE id = 1")
	run := f.Start("", "IncrementalRefresh", map[string]string{"pipeline": "p"})
	f.Eventually("the purge is repeated", func() bool { return len(caches.of("by_region")) >= 4 })
	require.NoError(t, f.Client.TerminateWorkflow(t.Context(), run.GetID(), "", "seen enough"))
	assert.Len(t, caches.of("p"), 2)
}

func TestARollupAddedToAFollowedPipeline(t *testing.T) {
	f, caches := setup(t), newProxies(t)
	tiles := strings.Replace(caches.tiles("100ms"), "maxzoom: 0", "maxzoom: 0, properties: [kind]", 1)
	f.configure(tiles)
	f.StartWorker()
	f.Follow("p")
	url, _ := f.ServeAt(f.ConfigFile, func(r *pipeline.Runtime) server.Options {
		return server.Options{Console: console.New(r, console.Options{})}
	})

	f.configure(tiles, "rollups: ["+byRegion+"}, {table: unseen, serve: false, grid: {size: 1000}, measures: {n: count(*)}}]")
	f.Eventually("both caches have had the fill twice", func() bool { return len(caches.of("by_region")) >= 4 })
	viewer := f.watch(url, "by_region")
	before := viewer.last.Batch
	f.Exec("DELETE FROM t WHERE id = 3")
	assert.Equal(t, []string{"0/0/0"}, viewer.until(func(m message) bool { return m.Batch > before }))

	features := f.FeaturesAt(url + "/tiles/by_region/0/0/0.mvt")
	require.Len(t, features, 1)
	assert.EqualValues(t, map[string]any{"region": 1.0, "name": "west", "n": 2.0}, features[0].Properties, "the pipeline's tiles do not show mag")
	assert.Equal(t, http.StatusNotFound, f.get(url+"/tiles/unseen.json").status)
	assert.Contains(t, f.get(url+"/api/pipelines").body, `"rollup_layers":[{"layer":"by_region","table":"live.by_region","minzoom":0,"maxzoom":0,"measures":["n"]}]`)
}
