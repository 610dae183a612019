package tile

import (
	"math"
	"slices"

	"github.com/twpayne/go-geom"
)

type role int

const (
	line role = iota
	shell
	hole
)

// A path is one line or ring of a shape.
type path struct {
	role     role
	vertices []point
}

// hasPaths reports whether g is of lines or polygons, and has a vertex.
func hasPaths(g geom.T) bool {
	switch g.(type) {
	case *geom.LineString, *geom.MultiLineString, *geom.Polygon, *geom.MultiPolygon:
		return len(g.FlatCoords()) > 0
	}
	return false
}

// pathsOf lists the paths of lines and polygons. Other types have none.
func pathsOf(g geom.T) (paths []path) {
	start := 0
	add := func(first, others role, ends ...int) {
		flat, stride, r := g.FlatCoords(), g.Stride(), first
		for _, end := range ends {
			var vertices []point
			for ; start < end; start += stride {
				vertices = append(vertices, project(flat[start], flat[start+1]))
			}
			paths, r = append(paths, path{r, vertices}), others
		}
	}
	switch g := g.(type) {
	case *geom.LineString:
		add(line, line, len(g.FlatCoords()))
	case *geom.MultiLineString:
		add(line, line, g.Ends()...)
	case *geom.Polygon:
		add(shell, hole, g.Ends()...)
	case *geom.MultiPolygon:
		for _, ends := range g.Endss() {
			add(shell, hole, ends...)
		}
	}
	return paths
}

func (p path) equals(o path) bool { return slices.Equal(p.vertices, o.vertices) }

// resembles reports whether a renderer draws the edges that p and o share alike.
func (p path) resembles(o path) bool {
	winding, ok := p.winding()
	other, otherOK := o.winding()
	return ok && otherOK && p.role == o.role && winding == other && !p.restarts(o)
}

// restarts reports whether one of two rings starts at what is a later vertex of
// the other. That reorders the pieces that a tile cuts it into, even far from the start.
func (p path) restarts(o path) bool {
	a, b := p.vertices, o.vertices
	return p.role != line && a[0] != b[0] && (slices.Contains(a, b[0]) || slices.Contains(b, a[0]))
}

// winding is 1 or -1 for a ring, and 0 for a line. It is not ok for a path that
// renderers may treat in their own ways: one that leaves the Mercator square or
// has no edge, and a ring that is open or has no area.
func (p path) winding() (sign float64, ok bool) {
	if len(p.vertices) < 2 {
		return 0, false
	}
	var area float64
	for i, v := range p.vertices {
		if inside := math.Abs(v.x-0.5) <= maxLongitude/360 && v.y >= 0 && v.y <= 1; !inside { // NaN is not
			return 0, false
		}
		area += edge{p.vertices[max(i-1, 0)], v}.cross(p.vertices[0])
	}
	if p.role == line {
		return 0, true
	}
	return math.Copysign(1, area), area != 0 && p.vertices[0] == p.vertices[len(p.vertices)-1]
}
