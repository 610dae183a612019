package tile

import (
	"slices"

	"github.com/twpayne/go-geom"
)

// Add marks every tile in which g may render, at every zoom: those that it
// touches, buffer included, and those inside a polygon but not inside its holes.
// The first two coordinates are longitude and latitude, and edges are straight
// in Web Mercator. A nil or empty g marks nothing.
//
// Latitudes beyond the Mercator square are clamped to it. A part that runs past
// longitude 180 marks all longitudes at its latitudes. A coordinate that is NaN
// or infinite could be anywhere, and has the effect of AddAll.
func (s *Set) Add(g geom.T) {
	switch g := g.(type) {
	case nil:
	case *geom.Point, *geom.LineString, *geom.LinearRing:
		s.addPart(g, 0, []int{len(g.FlatCoords())}, false)
	case *geom.MultiPoint:
		for start := 0; start < len(g.FlatCoords()); start += g.Stride() {
			s.addPart(g, start, []int{start + g.Stride()}, false)
		}
	case *geom.MultiLineString:
		start := 0
		for _, end := range g.Ends() {
			s.addPart(g, start, []int{end}, false)
			start = end
		}
	case *geom.Polygon:
		s.addPart(g, 0, g.Ends(), true)
	case *geom.MultiPolygon:
		start := 0
		for _, ends := range g.Endss() {
			if len(ends) > 0 {
				s.addPart(g, start, ends, true)
				start = ends[len(ends)-1]
			}
		}
	case *geom.GeometryCollection:
		for _, member := range g.Geoms() {
			s.Add(member)
		}
	default:
		s.AddAll()
	}
}

// addPart marks one point, line or polygon of g, whose coordinates begin at
// start and whose paths end at ends.
func (s *Set) addPart(g geom.T, start int, ends []int, polygon bool) {
	if s.all || len(ends) == 0 || ends[len(ends)-1] == start {
		return
	}
	flat, stride := g.FlatCoords()[:ends[len(ends)-1]], g.Stride()
	b, finite := boundsOf(flat[start:], stride)
	if !finite {
		s.AddAll()
		return
	}
	if b.minX < -maxLongitude || b.maxX > maxLongitude {
		s.extend(box{-180, b.minY, 180, b.maxY})
		s.markBand(b.minY, b.maxY)
		return
	}
	s.extend(b)
	if len(ends) > 1 || !s.markBox(b) {
		s.trace(flat, stride, start, ends, polygon)
	}
}

// trace marks a part by its edges.
func (s *Set) trace(flat []float64, stride, start int, ends []int, polygon bool) {
	edges := slices.Grow(s.edges[:0], (len(flat)-start)/stride)
	for i, end := range ends {
		first := len(edges)
		edges = s.appendPath(edges, flat[start:end], stride, polygon)
		if polygon {
			orient(edges[first:], i > 0)
		}
		start = end
	}
	s.edges = edges
	s.mark(figure{edges: edges, solid: polygon})
}

// appendPath appends an edge that ends at each vertex. The first comes from the
// last vertex in a ring, which closes one that was left open, and otherwise has
// no length, which is all there is to a point.
func (s *Set) appendPath(edges []edge, flat []float64, stride int, ring bool) []edge {
	var from point
	for i := 0; i < len(flat); i += stride {
		to := project(flat[i], flat[i+1])
		if i == 0 {
			from = to
			if ring {
				from = project(flat[len(flat)-stride], flat[len(flat)-stride+1])
			}
		}
		s.markWedge(from, to)
		edges = append(edges, edge{from.vertex(), to.vertex()})
		from = to
	}
	return edges
}

func boundsOf(flat []float64, stride int) (b box, finite bool) {
	b = box{flat[0], flat[1], flat[0], flat[1]}
	var zero float64 // until it meets a NaN or an infinity
	for i := 0; i < len(flat); i += stride {
		x, y := flat[i], flat[i+1]
		zero += 0*x + 0*y
		// These are faster than min and max, which mind NaN and the sign of zero.
		if x < b.minX {
			b.minX = x
		} else if x > b.maxX {
			b.maxX = x
		}
		if y < b.minY {
			b.minY = y
		} else if y > b.maxY {
			b.maxY = y
		}
	}
	return b, zero == 0
}

// extend widens the bounds. It must come before the marking of the same shape.
func (s *Set) extend(b box) {
	if !s.Empty() && s.bounds.covers(b) {
		return
	}
	clamp := func(v, limit float64) float64 { return min(max(v, -limit), limit) }
	b = box{clamp(b.minX, 180), clamp(b.minY, 90), clamp(b.maxX, 180), clamp(b.maxY, 90)}
	if !s.Empty() {
		b = b.union(s.bounds)
	}
	s.bounds = b
}
