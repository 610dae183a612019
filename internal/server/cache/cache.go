// Package cache keeps rendered tiles within a number of bytes, and drops exactly those that get dirty.
package cache

import (
	"container/list"
	"sync"

	"github.com/georefresh/georefresh/internal/render"
	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

// What a tile and a node of the tree take in memory, beside the tile's bytes.
const itemOverhead, nodeOverhead = 192, 64

// Item is a tile, and the snapshot that it was rendered from.
type Item struct {
	render.Tile
	feed.Stamp
}

// Stats counts what a cache holds, and what it has let go.
type Stats struct{ Tiles, Bytes, Evicted, Dropped int64 }

// Cache holds the tiles of all layers. When it is full, the least recently used goes first.
type Cache struct {
	limit int64

	mu     sync.Mutex
	layers map[string]*layer
	used   list.List // of *node, the latest first
	stats  Stats
}

// layer has only tiles that are right as of its state.
type layer struct {
	state *feed.State
	root  node
}

// New returns a cache of at most limit bytes.
func New(limit int64) *Cache { return &Cache{limit: limit, layers: map[string]*layer{}} }

// Get returns a tile that no known batch has dirtied, or nil.
func (c *Cache) Get(of *feed.Layer, at tile.Tile) *Item {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.layers[of.Name]
	if l == nil || l.state.Layer != of {
		return nil
	}
	n := &l.root
	for z := 1; z <= at.Z && n != nil; z++ {
		n = n.children[quadrant(at, z)]
	}
	if n == nil || n.item == nil {
		return nil
	}
	c.used.MoveToFront(n.use)
	return n.item
}

// Put offers a tile, and reports whether it is still right. One that a batch
// has overtaken is not kept, and neither is one that would crowd out most others.
func (c *Cache) Put(of *feed.Layer, at tile.Tile, item *Item) (current bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.layers[of.Name]
	if l == nil || l.state.Layer != of || item.Loading || l.state.Dirty(at, item.Batch) {
		return false
	}
	if item.bytes() > c.limit/2 {
		return true
	}
	c.store(&l.root, at, item)
	for c.stats.Bytes > c.limit {
		c.remove(c.used.Back().Value.(*node))
		c.stats.Evicted++
	}
	return true
}

// Advance drops the tiles that are dirty in a layer's next state, or all of them for nil.
func (c *Cache) Advance(name string, next *feed.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.layers[name]
	switch {
	case l == nil && next != nil:
		c.layers[name] = &layer{state: next}
	case l == nil:
	case next == nil:
		c.clear(&l.root)
		delete(c.layers, name)
	default:
		entries, known := next.Between(l.state.Batch, next.Batch)
		if !known || next.Layer != l.state.Layer || next.Loading {
			c.clear(&l.root)
		}
		for _, entry := range entries {
			c.drop(&l.root, entry)
		}
		l.state = next
	}
}

// Stats returns the counts as they are now.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

func (i *Item) bytes() int64 { return int64(cap(i.Gzipped)) + itemOverhead }
