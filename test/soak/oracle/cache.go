package oracle

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Cache keeps a layer's tiles, the empty ones too, until a purge by webhook names
// them. Each Check fills it again. Its zero value is empty.
type Cache struct {
	mu    sync.Mutex
	tiles map[string]string
	// purged has the tiles that a render under way must not store, since it may be older than their purge.
	purged map[string]bool
	counts CacheCounts
}

// CacheCounts says what a cache has been through.
type CacheCounts struct {
	// Purges counts the requests, and Coarse those that named whole zooms.
	Purges, Coarse int
	// Compared counts the cached tiles that were held against a fresh render, and Drawn those that were not empty.
	Compared, Drawn int
}

// Counts returns them as they are now.
func (c *Cache) Counts() CacheCounts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts
}

// ServeHTTP takes a purge.
func (c *Cache) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var purge struct {
		Tiles      []string `json:"tiles"`
		WholeZooms []int    `json:"whole_zooms"`
	}
	if err := json.NewDecoder(r.Body).Decode(&purge); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.purge(purge.Tiles, purge.WholeZooms)
}

func (c *Cache) purge(tiles []string, zooms []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts.Purges++
	if len(zooms) > 0 {
		c.counts.Coarse++
		for _, tile := range area {
			if slices.ContainsFunc(zooms, func(z int) bool { return strings.HasPrefix(tile, fmt.Sprintf("%d/", z)) }) {
				tiles = append(tiles, tile)
			}
		}
	}
	for _, tile := range tiles {
		delete(c.tiles, tile)
		if c.purged != nil {
			c.purged[tile] = true
		}
	}
}

// beginRender comes before the render's snapshot. Renders take turns.
func (c *Cache) beginRender() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.purged = map[string]bool{}
}

// endRender stores the tiles that are missing. If no purge was pending in the
// render's snapshot, those that are still there must equal it.
func (c *Cache) endRender(fresh map[string]string, drained bool, report reporter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tiles == nil {
		c.tiles = map[string]string{}
	}
	for _, tile := range area {
		switch cached, hit := c.tiles[tile]; {
		case !hit && !c.purged[tile]:
			c.tiles[tile] = fresh[tile]
		case hit && drained:
			c.counts.Compared++
			if cached != "" {
				c.counts.Drawn++
			}
			if cached != fresh[tile] {
				report(Stale, "%s renders differently, and no purge is pending", tile)
			}
		}
	}
}
