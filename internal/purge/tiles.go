package purge

import (
	"iter"

	"github.com/georefresh/georefresh/internal/tile"
)

// deepestZoom is the deepest that any grid has.
const deepestZoom = 24

// listable reports whether the set's tiles, each under that many names, are within the limit.
func listable(set *tile.Set, names int, limit int64) bool {
	return !set.All() && set.Count() <= limit/int64(names)
}

// tilesTo lists the dirty tiles up to a zoom, lowest zoom first.
func tilesTo(set *tile.Set, last int) iter.Seq[tile.Tile] {
	return func(yield func(tile.Tile) bool) {
		for z := set.Grid().MinZoom; z <= last; z++ {
			for t := range set.Tiles(z) {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// eachTile lists the steps that purge each tile up to a zoom under each of its names.
func eachTile[Name any](set *tile.Set, last int, names []Name, purge func(Name, tile.Tile) step) iter.Seq[step] {
	return func(yield func(step) bool) {
		for t := range tilesTo(set, last) {
			for _, name := range names {
				if !yield(purge(name, t)) {
					return
				}
			}
		}
	}
}

// block is a square of tiles of one zoom, from its north-western one.
type block struct {
	tile.Tile
	side int
}

// blocksAt returns what the patches cover at a zoom.
func blocksAt(patches []tile.Patch, z int) []block {
	var blocks []block
	for _, p := range patches {
		if down := z - p.Z; down == 0 || down > 0 && p.Deep {
			blocks = append(blocks, block{tile.Tile{Z: z, X: p.X << down, Y: p.Y << down}, 1 << down})
		}
	}
	return blocks
}

// tagsOf returns at most limit cache tags that cover the request.
func tagsOf(req Request, limit int) []string {
	var tags []string
	for _, patch := range req.Tiles.Cover(limit) {
		tags = append(tags, patch.Tag(req.Pipeline))
	}
	return tags
}
