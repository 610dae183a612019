package follow

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
)

// cache is a small tile cache that a webhook purges.
type cache struct {
	*httptest.Server
	name string

	mu     sync.Mutex
	tiles  map[string][]byte
	purges []int64 // the batches that it was told of
	status int     // what it answers a purge with, if not 200
	deaf   int     // how many more purges it accepts and ignores
}

func (f *fixture) newCache(name string, render func(path string) []byte) *cache {
	c := &cache{name: name, tiles: map[string][]byte{}}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if r.Method == http.MethodGet {
			if c.tiles[r.URL.Path] == nil {
				c.tiles[r.URL.Path] = render(r.URL.Path)
			}
			_, _ = w.Write(c.tiles[r.URL.Path])
			return
		}
		if c.status != 0 {
			w.WriteHeader(c.status)
			return
		}
		var purge struct{ Batch int64 }
		_ = json.NewDecoder(r.Body).Decode(&purge)
		if c.purges, c.deaf = append(c.purges, purge.Batch), c.deaf-1; c.deaf < 0 {
			clear(c.tiles)
		}
	}))
	f.T.Cleanup(c.Close)
	return c
}

func (c *cache) yaml(more string) string {
	return fmt.Sprintf("{type: webhook, name: %s, url: %q, %s}", c.name, c.URL, more)
}

func (c *cache) set(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// got counts the purges of a batch.
func (c *cache) got(batch int64) (times int) {
	c.set(func() {
		for _, purged := range c.purges {
			if purged == batch {
				times++
			}
		}
	})
	return times
}
