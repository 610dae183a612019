package tile

import (
	"math"
	"reflect"
	"slices"

	"github.com/twpayne/go-geom"
)

// AddChange marks the tiles that may render differently when one feature's shape
// goes from before to after, and nothing else about it changes: those that a
// changed edge touches, those that a ring has moved over, and the few to which
// ST_AsMVTGeom's simplifying and clipping carry the change.
//
// It has the effect of [Set.Add] on both shapes unless they are lines or polygons
// of one type, with the same parts, rings and winding, inside the Mercator square,
// and large enough for it to matter.
func (s *Set) AddChange(before, after geom.T) {
	if !s.all && !s.markChange(before, after) {
		s.Add(before)
		s.Add(after)
	}
}

// markChange reports whether it has marked all that it should.
func (s *Set) markChange(before, after geom.T) bool {
	if reflect.TypeOf(before) != reflect.TypeOf(after) || !hasPaths(before) || !hasPaths(after) {
		return false
	}
	oldBounds, _ := boundsOf(before.FlatCoords(), before.Stride())
	newBounds, _ := boundsOf(after.FlatCoords(), after.Stride())
	bounds := oldBounds.union(newBounds)
	if s.grid.dwarfs(bounds) {
		return false
	}
	was, is := pathsOf(before), pathsOf(after)
	// Shapes that are equal here differ in a way that cannot be placed, such as their heights.
	if !slices.EqualFunc(was, is, path.resembles) || slices.EqualFunc(was, is, path.equals) {
		return false
	}
	s.extend(bounds)

	solid := was[0].role != line
	var changed []edge
	for i := range was {
		// Each ring is marked alone, so the result holds whatever the renderer's fill rule.
		edges := changedEdges(was[i], is[i])
		if len(edges) == 0 {
			continue
		}
		s.mark(figure{edges: edges, solid: solid})
		s.markSimplified(was[i], is[i], edges)
		changed = append(changed, edges...)
	}
	if !solid {
		return true
	}
	var outline []edge
	for _, ring := range is {
		outline = appendEdges(outline, ring.vertices)
	}
	return s.markReordered(outline, changed)
}

// dwarfs reports whether a box in degrees is under a quarter of the smallest tile
// across. Comparing shapes so small takes longer than marking them, and spares next to no tile.
func (g Grid) dwarfs(b box) bool {
	// Mercator stretches a height by the secant of its latitude.
	height := (b.maxY - b.minY) / math.Cos(min(math.Abs(b.minY+b.maxY)/2, 90)*math.Pi/180)
	return max(b.maxX-b.minX, height) < 0.25*360/float64(int(1)<<g.MaxZoom)
}

// changedEdges returns the edges that only one of two paths has, with the new ones
// reversed. Those of a ring form closed loops, which wind round just the places
// that one ring winds round more often than the other.
func changedEdges(before, after path) []edge {
	var removed, added []edge
	for was, is := range differences(before.vertices, after.vertices) {
		removed, added = appendEdges(removed, was), appendEdges(added, is)
	}
	for i, e := range added {
		added[i] = edge{e.b, e.a}
	}
	return append(removed, added...)
}

func appendEdges(edges []edge, vertices []point) []edge {
	for i := 1; i < len(vertices); i++ {
		edges = append(edges, edge{vertices[i-1].vertex(), vertices[i].vertex()})
	}
	return edges
}
