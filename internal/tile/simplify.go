package tile

import (
	"math"
	"slices"
)

// markSimplified marks the unchanged edges of a path that may yet be drawn
// differently, because ST_AsMVTGeom drops vertices on straight lines before it clips.
func (s *Set) markSimplified(before, after path, changed []edge) {
	isChanged := make(map[edge]bool, 2*len(changed))
	for _, e := range changed {
		isChanged[e], isChanged[edge{e.b, e.a}] = true, true
	}
	for _, p := range []path{before, after} {
		edges := appendEdges(nil, p.vertices)
		if p.role == line {
			s.mark(figure{edges: hairpins(p)})
		}
		s.markMerged(edges, isChanged)
		slices.Reverse(edges)
		for i, e := range edges {
			edges[i] = edge{e.b, e.a}
		}
		s.markMerged(edges, isChanged)
	}
}

// markMerged marks the edges that follow a changed one, at the zooms where they may be
// merged with it. The point at which a tile cuts them may then round the other way.
func (s *Set) markMerged(edges []edge, isChanged map[edge]bool) {
	var byZoom [maxZoom + 1][]edge
	zoom := -1
	for i, e := range edges {
		if isChanged[e] {
			zoom = s.grid.MaxZoom
			continue
		}
		for zoom >= 0 && !straight(edges[i-1].a, e.a, e.b, zoom) {
			zoom--
		}
		if zoom >= 0 && e.a.x != e.b.x && e.a.y != e.b.y { // a level or upright edge is cut without rounding
			byZoom[zoom] = append(byZoom[zoom], e)
		}
	}
	for z, merged := range byZoom {
		s.mark(figure{edges: merged, spare: s.grid.MaxZoom - z})
	}
}

// straight reports whether rounding to a zoom's units may put b on the line through a and c.
func straight(a, b, c point, zoom int) bool {
	const rounding = 1.5 // units: b and the line each move by up to half a diagonal
	return math.Abs(edge{a, c}.cross(b)) <= math.Ldexp(rounding/extent, -zoom)*math.Hypot(c.x-a.x, c.y-a.y)
}

// hairpins returns the edges on which a line turns straight back, or so nearly that
// rounding may make it so. PostGIS 3.3 draws or drops such a spike according to the
// vertices that lead up to it, so it can change while its own edges do not.
func hairpins(p path) (back []edge) {
	const sharpest = 1.0 / 32 // the tangent of the angle
	edges := appendEdges(nil, slices.Compact(slices.Clone(p.vertices)))
	for i := 1; i < len(edges); i++ {
		in, out := edges[i-1], edges[i]
		against := (in.a.x-in.b.x)*(out.b.x-out.a.x) + (in.a.y-in.b.y)*(out.b.y-out.a.y)
		if math.Abs(in.cross(out.b)) <= sharpest*against {
			back = append(back, out)
		}
	}
	return back
}
