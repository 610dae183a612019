package tile

// Work is counted in tests of an edge against a tile. Every edge brings enough
// for a short one at each zoom, so only long edges draw on the budget. It stops
// those that the node budget does not: many that run over the same tiles.
const (
	workBudget      = 1 << 25
	workPerEdgeZoom = 64
)

// worlds has the centres of this world and its neighbours. Some renderers draw across longitude 180
// into the buffer of the far side, so the worlds to the west and east are marked onto this one.
var worlds = [...]float64{0.5, -0.5, 1.5}

// A figure is what gets marked: the tiles that its edges touch and, if it is
// solid, those that they wind round. It need not be one shape's outline, but
// the edges of a solid figure must form closed loops.
type figure struct {
	edges []edge
	solid bool
	spare int // how many of the grid's deepest zooms to leave unmarked
}

// A cell is a tile on the way down the tree, with what is known of the figure.
type cell struct {
	zoom    int
	centre  point
	width   float64
	near    []int32 // the edges that touch the tile or its buffer
	winding int     // of the figure round the centre
}

// tracer lays figures on a tree. It is kept between them for its buffers and
// its count of work.
type tracer struct {
	figure
	tree    *tree
	reach   float64
	last    int // the deepest zoom to mark
	bounds  box
	near    [maxZoom + 2][]int32 // one list for each zoom, then one of all edges
	work    int64
	stopped bool
}

// mark adds a figure's tiles to the set.
func (s *Set) mark(f figure) {
	if len(f.edges) == 0 {
		return
	}
	t := &s.tracer
	t.figure, t.tree, t.reach, t.last = f, &s.tree, s.grid.reach(), s.grid.MaxZoom-f.spare
	t.bounds = f.edges[0].bounds()
	every := t.near[maxZoom+1][:0]
	for i, e := range f.edges {
		t.bounds = t.bounds.union(e.bounds())
		every = append(every, int32(i))
	}
	t.near[maxZoom+1] = every

	// Marking twice does no harm, so an attempt that runs out starts again on a
	// coarser tree. At depth 0 it cannot run out.
	for {
		t.work -= int64(len(f.edges)) * int64(s.tree.depth+1) * workPerEdgeZoom
		t.stopped = false
		for _, x := range worlds {
			outside := cell{zoom: -1, centre: point{-2, 0.5}, near: every}
			s.tree.root = t.visit(s.tree.root, &outside, point{x, 0.5}, 1)
		}
		if !t.stopped {
			return
		}
		s.tree.coarsen()
		t.work = 0
	}
}

// visit marks the child of parent that has the given centre and width, and
// returns its new state.
func (t *tracer) visit(r ref, parent *cell, centre point, width float64) ref {
	drawn := square(centre, width*t.reach)
	if r == full || t.stopped || !drawn.meets(t.bounds) {
		return r
	}
	c := cell{zoom: parent.zoom + 1, centre: centre, width: width, near: parent.near}
	if !drawn.covers(t.bounds) {
		c.near = t.touching(parent.near, &c, drawn)
	}
	if t.solid && t.bounds.meets(square(centre, 0)) {
		c.winding = parent.winding
		for _, i := range parent.near {
			c.winding += t.edges[i].crossings(parent.centre, centre)
		}
	}
	switch {
	case len(c.near) == 0 && c.winding == 0:
		return r
	case len(c.near) == 0 || c.zoom >= t.tree.depth:
		return t.tree.fill(r)
	}
	return t.descend(r, &c)
}

func (t *tracer) touching(edges []int32, c *cell, drawn box) []int32 {
	near := t.near[c.zoom][:0]
	for _, i := range edges {
		if t.edges[i].touches(drawn, c.centre, c.width*t.reach) {
			near = append(near, i)
		}
	}
	t.near[c.zoom] = near
	t.work += int64(len(edges))
	return near
}

func (t *tracer) descend(r ref, c *cell) ref {
	ok := t.work <= workBudget
	if ok && r == clean {
		r, ok = t.tree.alloc()
	}
	if !ok {
		t.stopped = true
		return r
	}
	if c.zoom >= t.last {
		return r
	}
	step := c.width / 4
	for q, d := range [4]point{{-step, -step}, {step, -step}, {-step, step}, {step, step}} {
		// In two steps, because the visit may move the nodes.
		child := t.visit(t.tree.at(r)[q], c, point{c.centre.x + d.x, c.centre.y + d.y}, c.width/2)
		t.tree.at(r)[q] = child
	}
	return t.tree.merge(r)
}
