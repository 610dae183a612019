package tile

// Union adds the tiles of other. If that was made for a grid which does not
// cover this set's, it cannot tell of every tile here, and the whole layer is marked.
func (s *Set) Union(other *Set) {
	switch {
	case s.all || other.Empty():
		return
	case other.all || !other.grid.Covers(s.grid):
		s.AddAll()
		return
	case s.Empty():
		s.bounds = other.bounds
	default:
		a, b := s.bounds, other.bounds
		s.bounds = box{min(a.minX, b.minX), min(a.minY, b.minY), max(a.maxX, b.maxX), max(a.maxY, b.maxY)}
	}
	for fits := false; !fits; {
		if s.tree.root, fits = s.tree.union(s.tree.root, &other.tree, other.tree.root, 0); !fits {
			s.tree.coarsen()
		}
	}
}

// Covers reports whether a set made for g has every tile that one made for other would have.
// Every tree starts at zoom 0, so MinZoom is of no account.
func (g Grid) Covers(other Grid) bool { return g.MaxZoom >= other.MaxZoom && g.Buffer >= other.Buffer }

// union adds theirs to r, both at zoom z. It stops short, with false, once the budget is spent.
func (t *tree) union(r ref, other *tree, theirs ref, z int) (_ ref, fits bool) {
	switch {
	case theirs == clean || r == full:
		return r, true
	case theirs == full || z >= t.depth:
		return t.fill(r), true
	case r == clean:
		if r, fits = t.alloc(); !fits {
			return clean, false
		}
	}
	for q, c := range other.at(theirs) {
		child, fits := t.union(t.at(r)[q], other, c, z+1)
		if t.at(r)[q] = child; !fits {
			return r, false
		}
	}
	return t.merge(r), true
}
