package caches

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/rig"
)

// fastly is a mock of the service "service1".
type fastly struct {
	*edge
	settings string
	purges   atomic.Int64 // keys and URLs
}

func newFastly(t *testing.T, origin string) *fastly {
	f := &fastly{edge: newEdge(t, origin)}
	api := http.NewServeMux()
	api.HandleFunc("POST /service/service1/purge", func(_ http.ResponseWriter, r *http.Request) {
		var body struct {
			Keys []string `json:"surrogate_keys"`
		}
		assert.True(t, readJSON(r, &body))
		assert.True(t, 1 <= len(body.Keys) && len(body.Keys) <= 256, "%d keys", len(body.Keys))
		f.purges.Add(int64(len(body.Keys)))
		f.dropTags(body.Keys)
	})
	api.HandleFunc("POST /purge/{url...}", func(_ http.ResponseWriter, r *http.Request) {
		f.purges.Add(1)
		f.drop(func(key edgeKey, _ []string) bool { return key.url == "http://"+r.PathValue("url") })
	})
	api.HandleFunc("POST /service/service1/purge_all", func(http.ResponseWriter, *http.Request) {
		f.drop(func(edgeKey, []string) bool { return true })
	})
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Fastly-Soft-Purge"))
		if r.Header.Get("Fastly-Key") != secret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		api.ServeHTTP(w, r)
	})
	f.settings = fmt.Sprintf("type: fastly, service: service1, token: '${SECRET}', api: '%s', account: %s", url, rig.Unique("account"))
	return f
}

func TestFastlyPurgesByKey(t *testing.T) {
	t.Parallel()
	f := newFastly(t, taggingOrigin(t))
	cache := client(t, "%s, tags: true", f.settings)
	f.hit(t, "/other")

	assert.Empty(t, requirePurges(t, f.edge, cache, point()))
	requirePurges(t, f.edge, cache, wholeLayer())
	assert.EqualValues(t, 15+1, f.purges.Swap(0))

	assert.NotContains(t, requirePurges(t, f.edge, cache, country()), unchanged(18))
	assert.Greater(t, f.purges.Load(), int64(256))
	assert.LessOrEqual(t, f.purges.Load(), int64(100_000/60))
	assert.True(t, f.hit(t, "/other"))
}

func TestFastlyBeforeAnOriginWithoutTags(t *testing.T) {
	t.Parallel()
	for more, keepsOthers := range map[string]bool{"": false, "layer_key: layer-p": true} {
		f := newFastly(t, taggingOrigin(t))
		cache := client(t, "%s, url: '%s%s', %s", f.settings, f.url, servePath, more)
		f.hit(t, "/other")
		assert.Empty(t, requirePurges(t, f.edge, cache, point()))
		assert.True(t, f.hit(t, "/other"))

		requirePurges(t, f.edge, cache, country())
		requirePurges(t, f.edge, cache, wholeLayer())
		assert.Equal(t, keepsOthers, f.hit(t, "/other"))
	}
}

func TestFastlyRefusals(t *testing.T) {
	f := newFastly(t, taggingOrigin(t))
	t.Setenv("WRONG", secret+"!")
	requireRefusal(t, try(t, client(t, "%s, tags: true", replace(t, f.settings, "SECRET", "WRONG")), point()), "401", "purge_select")
	requireRefusal(t, try(t, client(t, "%s, tags: true", replace(t, f.settings, "service1", "service2")), point()), "404", "service")
}
