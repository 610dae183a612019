package cache

import (
	"container/list"
	"slices"

	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

// node is a place in a layer's quadtree. But for the root, each has a tile in it or under it.
type node struct {
	parent   *node
	children [4]*node
	item     *Item
	use      *list.Element
}

// quadrant says which child leads towards a tile, on the way into zoom z.
func quadrant(at tile.Tile, z int) int { return at.X>>(at.Z-z)&1 | at.Y>>(at.Z-z)&1<<1 }

func (c *Cache) store(n *node, at tile.Tile, item *Item) {
	for z := 1; z <= at.Z; z++ {
		child := &n.children[quadrant(at, z)]
		if *child == nil {
			*child = &node{parent: n}
			c.stats.Bytes += nodeOverhead
		}
		n = *child
	}
	if n.item != nil {
		c.release(n)
	}
	n.item, n.use = item, c.used.PushFront(n)
	c.stats.Bytes += item.bytes()
	c.stats.Tiles++
}

func (c *Cache) release(n *node) {
	c.stats.Bytes -= n.item.bytes()
	c.stats.Tiles--
	c.used.Remove(n.use)
	n.item, n.use = nil, nil
}

// remove takes out a tile, and the nodes that led only to it.
func (c *Cache) remove(n *node) {
	c.release(n)
	for ; n.parent != nil && n.item == nil && n.children == [4]*node{}; n = n.parent {
		n.parent.children[slices.Index(n.parent.children[:], n)] = nil
		c.stats.Bytes -= nodeOverhead
	}
}

// drop walks the dirty tiles and the cached ones together, so its cost is that of the smaller tree.
func (c *Cache) drop(root *node, entry feed.Entry) {
	path := []*node{root}
	entry.Tiles.Walk(func(at tile.Tile) bool {
		if at.Z > 0 {
			path = append(path[:at.Z], path[at.Z-1].children[quadrant(at, at.Z)])
		}
		n := path[at.Z]
		if n != nil && n.item != nil && n.item.Batch < entry.Batch {
			c.remove(n)
			c.stats.Dropped++
		}
		return n != nil
	})
}

func (c *Cache) clear(n *node) {
	for _, child := range n.children {
		if child != nil {
			c.clear(child)
		}
	}
	if n.item != nil {
		c.remove(n)
		c.stats.Dropped++
	}
}
