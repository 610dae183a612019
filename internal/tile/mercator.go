package tile

import "math"

// maxLongitude allows for rounding, as PROJ does before it wraps a longitude.
const maxLongitude = 180 + 5e-11

// project places a longitude and latitude. Beyond 85.05 degrees y leaves the
// range 0 to 1, and at the poles it is infinite.
func project(lon, lat float64) point {
	sin := math.Sin(min(max(lat, -90), 90) * math.Pi / 180)
	return point{lon/360 + 0.5, 0.5 - math.Atanh(sin)/(2*math.Pi)}
}

func (p point) beyond() bool { return p.y < 0 || p.y > 1 }

// vertex returns p as the end of an edge: within the square, and snapped.
func (p point) vertex() point { return snap(point{p.x, min(max(p.y, 0), 1)}) }

// markWedge covers a segment that leaves the square to the north or south.
// Renderers disagree on its course: projecting first bends it towards the pole,
// clamping its end bends it away, and clipping first gives something between.
// The wedge between the two extremes holds them all.
func (s *Set) markWedge(a, b point) {
	if a.beyond() {
		a, b = b, a
	}
	switch {
	case !b.beyond():
	case !a.beyond():
		border := min(max(b.y, 0), 1)
		exit := point{a.x + (b.x-a.x)*(border-a.y)/(b.y-a.y), border}
		s.markArea(a, exit, b)
	case (a.y < 0) != (b.y < 0):
		s.markArea(a, point{b.x, a.y}, b, point{a.x, b.y})
	}
}

// markBand marks every longitude between two latitudes. It stands in for a
// shape that runs past longitude 180, which a renderer may cut off, move round
// the globe, or smear across it by wrapping each vertex.
func (s *Set) markBand(south, north float64) {
	s.markArea(project(-180, south), project(180, south), project(180, north), project(-180, north))
}

func (s *Set) markArea(corners ...point) {
	edges := make([]edge, len(corners))
	for i, p := range corners {
		edges[i] = edge{p.vertex(), corners[(i+1)%len(corners)].vertex()}
	}
	s.mark(figure{edges: edges, solid: true})
}
