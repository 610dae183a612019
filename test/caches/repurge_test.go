package caches

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The test stands on both sides of the cache and orders the events, so that no clock has to.
func TestARenderInFlightLeavesNoOldBytes(t *testing.T) {
	forEachProxy(t, func(t *testing.T, kind string) {
		f := setup(t, false)
		f.refresh()
		path := at(f.path, changed(14))
		old := get(t, f.origin+path).body

		// The first render has read the old row, and ends only after the purge.
		asked, purged := make(chan struct{}), make(chan struct{})
		var rendered atomic.Bool
		toOrigin := passTo(t, f.origin)
		p := startProxy(t, kind, listen(t, func(w http.ResponseWriter, r *http.Request) {
			if rendered.Swap(true) {
				toOrigin.ServeHTTP(w, r)
				return
			}
			close(asked)
			<-purged
			_, _ = io.WriteString(w, old)
		}))

		var (
			first sync.Once
			stale atomic.Bool
		)
		toCache := passTo(t, p.url)
		fetch := func() answer {
			got, err := send(t.Context(), http.MethodGet, p.url+path)
			assert.NoError(t, err)
			return got
		}
		way := listen(t, func(w http.ResponseWriter, r *http.Request) {
			pass := sync.OnceFunc(func() { toCache.ServeHTTP(w, r) })
			if r.Method == "PURGE" && r.URL.Path == path {
				first.Do(func() {
					var inFlight sync.WaitGroup
					inFlight.Go(func() { fetch() })
					<-asked
					pass()
					close(purged)
					inFlight.Wait()
					stale.Store(fetch().body == old)
				})
			}
			pass()
		})

		f.configure(replace(t, f.cache(p, "replicas: ['"+way+"']"), "repurge: 0s", "repurge: 200ms"))
		f.rename("new")
		f.Refresh("p")
		f.Eventually("the cache has stored the old bytes in spite of the purge", stale.Load)
		f.Eventually("the second purge has removed them", func() bool { return get(t, p.url+path).body != old })
		require.Equal(t, []string{"new"}, names(f.Rig, get(t, p.url+path)))
	})
}
