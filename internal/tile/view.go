package tile

import (
	"errors"
	"math"
)

// Walk visits the dirty tiles from zoom 0 to the grid's deepest, each before
// those under it, and leaves out those under a tile for which visit returns false.
func (s *Set) Walk(visit func(Tile) bool) {
	root := s.tree.root
	if s.all {
		root = full
	}
	if root != clean {
		s.descend(root, Tile{}, visit)
	}
}

func (s *Set) descend(r ref, at Tile, visit func(Tile) bool) {
	if !visit(at) || at.Z == s.grid.MaxZoom {
		return
	}
	for q := range 4 {
		child := full
		if r != full {
			child = s.tree.at(r)[q]
		}
		if child != clean {
			s.descend(child, at.child(q), visit)
		}
	}
}

// View is the tiles of some zooms that a viewport touches.
type View struct {
	minZoom, maxZoom int
	// The first and last columns and rows, at the deepest zoom there is.
	// West is the greater where the view crosses longitude 180.
	west, south, east, north int
}

// NewView takes west, south, east and north in degrees. The box may cross
// longitude 180, with west over east or with either out of range.
func NewView(box [4]float64, fromZoom, toZoom int) (View, error) {
	west, south, east, north := box[0], box[1], box[2], box[3]
	if sum := west + south + east + north; math.IsNaN(sum) || math.IsInf(sum, 0) || south > north {
		return View{}, errors.New("must be west, south, east and north in degrees, with south not above north")
	}
	const last = 1<<maxZoom - 1
	place := func(v float64) int { return int(min(max(v*(last+1), 0), last)) }
	v := View{minZoom: fromZoom, maxZoom: toZoom, east: last, south: place(project(0, south).y), north: place(project(0, north).y)}
	if east-west < 360 {
		v.west, v.east = place(project(wrapped(west), 0).x), place(project(wrapped(east), 0).x)
	}
	return v, nil
}

func wrapped(longitude float64) float64 {
	if math.Abs(longitude) <= 180 {
		return longitude
	}
	return math.Remainder(longitude, 360)
}

func (v View) touches(t Tile) bool {
	up := maxZoom - t.Z
	if t.Y < v.north>>up || t.Y > v.south>>up {
		return false
	}
	if v.west > v.east {
		return t.X >= v.west>>up || t.X <= v.east>>up
	}
	return t.X >= v.west>>up && t.X <= v.east>>up
}

// AppendWithin appends the dirty tiles of a view, and stops once it has appended limit.
func (s *Set) AppendWithin(tiles []Tile, v View, limit int) []Tile {
	limit += len(tiles)
	s.Walk(func(t Tile) bool {
		if len(tiles) == limit || !v.touches(t) {
			return false
		}
		if t.Z >= v.minZoom {
			tiles = append(tiles, t)
		}
		return t.Z < v.maxZoom
	})
	return tiles
}

// Area returns west, south, east and north, in degrees, of all that t may draw.
func (g Grid) Area(t Tile) [4]float64 {
	n, reach := float64(int(1)<<t.Z), g.reach()
	longitude := func(x float64) float64 { return min(max(x/n*360-180, -180), 180) }
	latitude := func(y float64) float64 { return math.Atan(math.Sinh(math.Pi*(1-2*y/n))) * 180 / math.Pi }
	x, y := float64(t.X)+0.5, float64(t.Y)+0.5
	return [4]float64{longitude(x - reach), latitude(y + reach), longitude(x + reach), latitude(y - reach)}
}

// Reaches reports whether Walk can come to t. Unlike Contains, it does not mind the grid's first zoom.
func (s *Set) Reaches(t Tile) bool { return t.Z <= s.grid.MaxZoom && (s.all || s.tree.contains(t)) }
