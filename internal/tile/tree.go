package tile

const nodeBudget = 1 << 20

// A ref is the state of one tile: clean, full, or the position of a node.
type ref uint32

const (
	clean     ref = iota // neither the tile nor any under it is dirty
	full                 // the tile and all under it are dirty
	firstNode            // from here on: the tile is dirty, and its node tells of those under it
)

// A node holds the four children of a dirty tile. They may all be clean, since
// a tile's buffer reaches further than theirs.
type node [4]ref

// tree is one quadtree for all zooms. That works because a tile with its buffer
// covers its children with theirs, so a dirty tile always has a dirty parent.
type tree struct {
	root   ref
	nodes  []node // free of pointers, so the garbage collector does not scan them
	free   ref    // a list of unused nodes, linked through their first child
	depth  int    // a dirty tile at this zoom is full
	budget int
}

func (t *tree) at(r ref) *node { return &t.nodes[r-firstNode] }

// alloc returns a node with clean children, or false once the budget is spent.
func (t *tree) alloc() (ref, bool) {
	if r := t.free; r != clean {
		t.free = t.at(r)[0]
		*t.at(r) = node{}
		return r, true
	}
	if len(t.nodes) >= t.budget {
		return clean, false
	}
	if len(t.nodes) == cap(t.nodes) {
		// Doubling leaves far less garbage than append's own growth.
		t.nodes = append(make([]node, 0, min(max(2*len(t.nodes), 64), t.budget)), t.nodes...)
	}
	t.nodes = append(t.nodes, node{})
	return firstNode + ref(len(t.nodes)-1), true
}

// fill frees r and everything under it, and returns full.
func (t *tree) fill(r ref) ref {
	if r >= firstNode {
		for _, c := range t.at(r) {
			t.fill(c)
		}
		t.at(r)[0], t.free = t.free, r
	}
	return full
}

// merge turns a node of four full children into a full tile.
func (t *tree) merge(r ref) ref {
	if *t.at(r) == (node{full, full, full, full}) {
		return t.fill(r)
	}
	return r
}

// coarsen gives up the deepest zoom of detail. The tree only gains tiles by it.
func (t *tree) coarsen() {
	t.depth--
	t.root = t.cut(t.root, 0)
}

func (t *tree) cut(r ref, z int) ref {
	if r < firstNode {
		return r
	}
	if z >= t.depth {
		return t.fill(r)
	}
	n := t.at(r)
	for q, c := range n {
		n[q] = t.cut(c, z+1)
	}
	return t.merge(r)
}

// counts returns the number of dirty tiles at each zoom up to last.
func (t *tree) counts(last int) []int64 {
	counts, fulls := make([]int64, last+1), make([]int64, last+1)
	var visit func(r ref, z int)
	visit = func(r ref, z int) {
		if r == full {
			fulls[z]++
			return
		}
		counts[z]++
		for _, c := range t.at(r) {
			if c != clean && z < last {
				visit(c, z+1)
			}
		}
	}
	if t.root != clean {
		visit(t.root, 0)
	}
	var covered int64
	for z := range counts {
		covered = 4*covered + fulls[z]
		counts[z] += covered
	}
	return counts
}

// walk yields the dirty tiles of zoom z under from, whose state is r.
func (t *tree) walk(r ref, from Tile, z int, yield func(Tile) bool) bool {
	if r == clean {
		return true
	}
	if from.Z == z {
		return yield(from)
	}
	for q := range 4 {
		c := full
		if r != full {
			c = t.at(r)[q]
		}
		if !t.walk(c, from.child(q), z, yield) {
			return false
		}
	}
	return true
}

func (t *tree) contains(tile Tile) bool {
	r := t.root
	for bit := tile.Z - 1; bit >= 0 && r >= firstNode; bit-- {
		r = t.at(r)[tile.X>>bit&1|tile.Y>>bit&1<<1]
	}
	return r != clean
}
