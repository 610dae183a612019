package tile

import "iter"

// Set holds the dirty tiles of one layer, at every zoom of its grid.
//
// It keeps at most 2^20 quadtree nodes (16 MiB), and allows a bounded amount of
// work beyond what is proportional to the number of vertices. Past either limit
// it gives up its deepest zoom of detail: all tiles under a dirty tile of the
// zoom above become dirty.
//
// Any number of goroutines may read a Set that none is changing.
type Set struct {
	grid   Grid
	all    bool
	bounds box // in degrees; meaningful only once the tree has a tile
	tree   tree
	tracer tracer
	edges  []edge // reused from one shape to the next
}

// NewSet returns an empty set. Values of g that are out of range are clamped.
func NewSet(g Grid) *Set {
	g = g.clamped()
	return &Set{grid: g, tree: tree{depth: g.MaxZoom, budget: nodeBudget}}
}

// AddAll marks the whole layer. The set then lists no tiles.
func (s *Set) AddAll() {
	*s = *NewSet(s.grid)
	s.all = true
}

// All reports whether the whole layer was marked, without a list of tiles.
func (s *Set) All() bool { return s.all }

// Empty reports whether there is nothing to purge.
func (s *Set) Empty() bool { return !s.all && s.tree.root == clean }

// Grid returns the grid that the set was made for.
func (s *Set) Grid() Grid { return s.grid }

// Bounds returns west, south, east and north of the shapes that were added,
// without the buffer. It is the world after AddAll, and zero for an empty set.
func (s *Set) Bounds() [4]float64 {
	if s.all {
		return [4]float64{-180, -90, 180, 90}
	}
	return [4]float64{s.bounds.minX, s.bounds.minY, s.bounds.maxX, s.bounds.maxY}
}

// Count returns the number of tiles that the set lists, over all zooms. It is 0
// after AddAll.
func (s *Set) Count() int64 {
	counts := s.tree.counts(s.grid.MaxZoom)
	var n int64
	for _, c := range counts[s.grid.MinZoom:] {
		n += c
	}
	return n
}

// CountAt returns the number of dirty tiles at zoom z: 4^z after AddAll, and 0
// for a zoom outside the grid.
func (s *Set) CountAt(z int) int64 {
	switch {
	case !s.grid.hasZoom(z):
		return 0
	case s.all:
		return 1 << (2 * z)
	}
	return s.tree.counts(z)[z]
}

// Tiles lists the dirty tiles of zoom z in quadkey order. It lists none after
// AddAll. The list can be very long, so look at CountAt first.
func (s *Set) Tiles(z int) iter.Seq[Tile] {
	return func(yield func(Tile) bool) {
		if s.grid.hasZoom(z) {
			s.tree.walk(s.tree.root, Tile{}, z, yield)
		}
	}
}

// Contains reports whether t is a dirty tile of the grid.
func (s *Set) Contains(t Tile) bool {
	if !s.grid.hasZoom(t.Z) || t.X>>t.Z != 0 || t.Y>>t.Z != 0 {
		return false
	}
	return s.all || s.tree.contains(t)
}
