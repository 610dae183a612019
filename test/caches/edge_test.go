package caches

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// edge is the caching half of a mock CDN. Its key is the URL and the Origin header.
type edge struct {
	url     string
	mu      sync.Mutex
	entries map[edgeKey]answer
}

type edgeKey struct{ url, origin string }

func newEdge(t *testing.T, origin string) *edge {
	e := &edge{entries: map[edgeKey]answer{}}
	e.url = listen(t, func(w http.ResponseWriter, r *http.Request) {
		key := edgeKey{"http://" + r.Host + r.RequestURI, r.Header.Get("Origin")}
		e.mu.Lock()
		defer e.mu.Unlock()
		entry, hit := e.entries[key]
		if hit {
			w.Header().Set("X-Cache", "HIT")
		} else {
			var err error
			entry, err = send(t.Context(), http.MethodGet, origin+r.RequestURI)
			assert.NoError(t, err)
			e.entries[key] = entry
		}
		w.WriteHeader(entry.status)
		_, _ = io.WriteString(w, entry.body)
	})
	return e
}

func (e *edge) drop(matches func(key edgeKey, tags []string) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.entries, func(key edgeKey, entry answer) bool {
		return matches(key, strings.Fields(entry.header.Get("Surrogate-Key")))
	})
}

func (e *edge) dropTags(tags []string) {
	e.drop(func(_ edgeKey, own []string) bool {
		return slices.ContainsFunc(own, func(tag string) bool { return slices.Contains(tags, tag) })
	})
}

// hit fetches a path, and reports whether the edge had it.
func (e *edge) hit(t *testing.T, path string, headers ...string) bool {
	t.Helper()
	return get(t, e.url+path, headers...).header.Get("X-Cache") == "HIT"
}

// taggingOrigin sends the tags of `georefresh serve`, and the key "layer-p" as a CDN's rule could.
func taggingOrigin(t *testing.T) string {
	tags := map[string][]string{}
	for _, tile := range samples(18) {
		tags[at(servePath, tile)] = append(tile.Tags("p"), "layer-p")
	}
	return listen(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Surrogate-Key", strings.Join(tags[r.URL.Path], " "))
	})
}

// readJSON refuses what a strict API would.
func readJSON(r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return r.Header.Get("Content-Type") == "application/json" && decoder.Decode(into) == nil
}
