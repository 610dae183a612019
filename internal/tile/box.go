package tile

// markBox marks a connected figure from its box in degrees, which spares projecting
// and tracing its edges. Such a figure touches every tile that meets the box and spans
// its width or its height. It reports false, having marked only tiles that the figure
// does touch, if the box is large or a tile has only a corner of it.
func (s *Set) markBox(degrees box) bool {
	from := project(degrees.minX, degrees.maxY)
	to := from
	if degrees.minX != degrees.maxX || degrees.minY != degrees.maxY {
		to = project(degrees.maxX, degrees.minY)
	}
	// A box of one tile's size meets only a few at each zoom, so it needs no budget of work.
	if from.beyond() || to.beyond() || max(to.x-from.x, to.y-from.y)*float64(int(1)<<s.tree.depth) > 1 {
		return false
	}
	from, to = snap(from), snap(to)
	b := boxer{tree: &s.tree, reach: s.grid.reach(), box: box{from.x, from.y, to.x, to.y}}
	for _, x := range worlds {
		if centre := (point{x, 0.5}); square(centre, b.reach).meets(b.box) {
			s.tree.root = b.visit(s.tree.root, 0, centre, 1)
		}
	}
	return !b.unsure
}

// boxer lays a box on a tree.
type boxer struct {
	box
	tree   *tree
	reach  float64
	unsure bool
}

// visit marks a tile that meets the box, and returns its new state.
func (b *boxer) visit(r ref, zoom int, centre point, width float64) ref {
	if r == full || b.unsure {
		return r
	}
	drawn := square(centre, width*b.reach)
	if b.unsure = (b.minX < drawn.minX || drawn.maxX < b.maxX) && (b.minY < drawn.minY || drawn.maxY < b.maxY); b.unsure {
		return r
	}
	if zoom >= b.tree.depth {
		return b.tree.fill(r)
	}
	if r == clean {
		var ok bool
		if r, ok = b.tree.alloc(); !ok {
			b.unsure = true // the tracer knows how to make room
			return clean
		}
	}
	step, reach := width/4, width/2*b.reach
	xs, ys := [2]float64{centre.x - step, centre.x + step}, [2]float64{centre.y - step, centre.y + step}
	for row := range 2 {
		if ys[row]+reach < b.minY || b.maxY < ys[row]-reach {
			continue
		}
		for column := range 2 {
			if xs[column]+reach < b.minX || b.maxX < xs[column]-reach {
				continue
			}
			// In two steps, because the visit may move the nodes.
			child := b.visit(b.tree.at(r)[2*row+column], zoom+1, point{xs[column], ys[row]}, width/2)
			b.tree.at(r)[2*row+column] = child
		}
	}
	return b.tree.merge(r)
}
