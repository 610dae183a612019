package tile

// reorderer finds the tiles whose bytes may change although no changed edge comes
// near them. ST_AsMVTGeom clips a ring to each of the four lines along a tile's
// sides in turn, so an edge that crosses one of those lines, however far away,
// leaves a trace on the border. The trace is dropped, but by then it may have
// decided the order of the polygon's pieces. The picture stays the same; a
// comparison of bytes or ETags does not.
type reorderer struct {
	tree    *tree
	grid    Grid
	outline []edge
	changed []edge
	near    [maxZoom + 1][]int // for each zoom, the outline's edges that touch the tile in hand
	inLine  [maxZoom + 1][]int // and the changed edges that meet its row or column
	work    int                // left to spend; negative once the search has given up
}

// markReordered marks the tiles that an outline passes through more than once,
// and that have a side in line with a changed edge. It reports whether it could
// afford to find them all.
func (s *Set) markReordered(outline, changed []edge) bool {
	o := reorderer{tree: &s.tree, grid: s.grid, outline: outline, changed: changed}
	o.work = (len(outline) + len(changed)) * (s.grid.MaxZoom + 1) * workPerEdgeZoom
	every := make([]int, max(len(outline), len(changed)))
	for i := range every {
		every[i] = i
	}
	s.tree.root = o.visit(s.tree.root, 0, point{0.5, 0.5}, 1, every[:len(outline)], every[:len(changed)])
	return o.work >= 0
}

// visit takes the lists of a tile's parent, and returns the tile's new state.
func (o *reorderer) visit(r ref, zoom int, centre point, width float64, near, inLine []int) ref {
	if r == full || o.work < 0 || zoom > o.grid.MaxZoom {
		return r
	}
	o.work -= len(near) + len(inLine)
	reach := width * o.grid.reach()
	// Rounding decides on which side of the border a vertex between these two falls.
	outer, inner := square(centre, reach), square(centre, reach-width*2*slack/extent)
	inLine = keep(&o.inLine[zoom], inLine, func(i int) bool {
		b := o.changed[i].bounds()
		return b.minX <= outer.maxX && outer.minX <= b.maxX || b.minY <= outer.maxY && outer.minY <= b.maxY
	})
	if len(inLine) == 0 {
		return r
	}
	near = keep(&o.near[zoom], near, func(i int) bool { return o.outline[i].touches(outer, centre, reach) })
	if len(near) < 2 {
		return r
	}

	var children node
	if r != clean {
		children = *o.tree.at(r)
	}
	// This goes on below the tree's depth, since a tile may qualify where its parent does not.
	step := width / 4
	for q, d := range [4]point{{-step, -step}, {step, -step}, {-step, step}, {step, step}} {
		children[q] = o.visit(children[q], zoom+1, point{centre.x + d.x, centre.y + d.y}, width/2, near, inLine)
	}
	if children == (node{}) && (o.passes(near, inner) < 2 || !o.crossesSide(inLine, outer, inner)) {
		return r
	}
	return o.store(r, zoom, children)
}

// store makes a tile dirty, with the given children.
func (o *reorderer) store(r ref, zoom int, children node) ref {
	if zoom >= o.tree.depth {
		return full
	}
	if r == clean {
		var ok bool
		if r, ok = o.tree.alloc(); !ok {
			for _, child := range children {
				o.tree.fill(child) // to free its nodes
			}
			o.work = -1
			return clean
		}
	}
	*o.tree.at(r) = children
	return o.tree.merge(r)
}

// passes counts the edges that enter a tile, or start a ring in it.
func (o *reorderer) passes(near []int, inner box) (n int) {
	for _, i := range near {
		if from := o.outline[i].a; i == 0 || from != o.outline[i-1].b || !inner.covers(square(from, 0)) {
			n++
		}
	}
	return n
}

func (o *reorderer) crossesSide(inLine []int, outer, inner box) bool {
	for _, i := range inLine {
		b := o.changed[i].bounds()
		if b.minX <= inner.minX && outer.minX <= b.maxX || b.minX <= outer.maxX && inner.maxX <= b.maxX ||
			b.minY <= inner.minY && outer.minY <= b.maxY || b.minY <= outer.maxY && inner.maxY <= b.maxY {
			return true
		}
	}
	return false
}

// keep filters a list into a buffer.
func keep(buffer *[]int, list []int, wanted func(int) bool) []int {
	*buffer = (*buffer)[:0]
	for _, i := range list {
		if wanted(i) {
			*buffer = append(*buffer, i)
		}
	}
	return *buffer
}
