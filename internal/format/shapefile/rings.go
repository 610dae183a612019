package shapefile

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// maxSteps bounds the boxes and edges that are looked at for one shape, to a few seconds' worth.
const maxSteps = 1e9

var errTangled = errors.New("has too many rings to tell which is a hole in which")

type ring struct {
	part
	area                     float64 // above 0 if it runs clockwise
	west, south, east, north float64
	shell                    *ring // that it is a hole in
	polygon                  int
}

// sortRings makes polygons of rings, which a Shapefile lists in any order. One that
// runs clockwise is a shell. Any other is a hole in the smallest shell round it,
// and a shell itself if there is none. Both keep the order that they have in the file.
func sortRings(s shape, parts []part) (polygons [][]part, err error) {
	if len(parts) < 2 {
		return slices.Collect(slices.Chunk(parts, 1)), nil
	}
	rings := make([]*ring, len(parts))
	for i, p := range parts {
		rings[i] = measure(s, p)
	}
	if err := findShells(s, slices.Clone(rings)); err != nil {
		return nil, err
	}
	for _, r := range rings {
		if r.shell == nil {
			r.polygon, polygons = len(polygons), append(polygons, []part{r.part})
		}
	}
	for _, r := range rings {
		if r.shell != nil {
			polygons[r.shell.polygon] = append(polygons[r.shell.polygon], r.part)
		}
	}
	return polygons, nil
}

func findShells(s shape, rings []*ring) error {
	slices.SortStableFunc(rings, func(a, b *ring) int { return cmp.Compare(math.Abs(b.area), math.Abs(a.area)) })
	// The largest ring is no hole. If it runs like one, its writer has them all the other way round.
	clockwise := rings[0].area > 0
	var shells []*ring
	steps := 0
	for _, r := range rings {
		if r.area > 0 == clockwise {
			shells = append(shells, r)
			continue
		}
		for i := len(shells) - 1; i >= 0 && r.shell == nil; i-- {
			if steps++; steps > maxSteps {
				return errTangled
			}
			// As in GDAL, the largest one's box is proof enough, which spares a mainland a walk for each lake.
			if shell := shells[i]; shell.boxes(r) && (i == 0 || shell.holds(s, r, &steps)) {
				r.shell = shell
			}
		}
	}
	return nil
}

func measure(s shape, p part) *ring {
	x0, y0 := s.at(p.from)
	r := &ring{part: p, west: x0, south: y0, east: x0, north: y0}
	for i := p.from + 1; i < p.to; i++ {
		ax, ay := s.at(i - 1)
		x, y := s.at(i)
		r.area += (x-x0)*(ay-y0) - (ax-x0)*(y-y0)
		r.west, r.south, r.east, r.north = min(r.west, x), min(r.south, y), max(r.east, x), max(r.north, y)
	}
	return r
}

func (r *ring) boxes(o *ring) bool {
	return r.west <= o.west && o.east <= r.east && r.south <= o.south && o.north <= r.north
}

// holds judges by the first point of a hole that does not touch the shell.
func (r *ring) holds(s shape, hole *ring, steps *int) bool {
	for i := hole.from; i < hole.to && *steps <= maxSteps; i++ {
		*steps += r.to - r.from
		x, y := s.at(i)
		if inside, touches := r.locate(s, x, y); !touches {
			return inside
		}
	}
	return true
}

func (r *ring) locate(s shape, x, y float64) (inside, touches bool) {
	ax, ay := s.at(r.to - 1)
	for i := r.from; i < r.to; i++ {
		bx, by := s.at(i)
		if !(ay < y && by < y || ay > y && by > y) {
			side := (bx-ax)*(y-ay) - (by-ay)*(x-ax)
			if side == 0 && min(ax, bx) <= x && x <= max(ax, bx) {
				return false, true
			} else if ay > y != (by > y) && side > 0 == (by > ay) {
				inside = !inside
			}
		}
		ax, ay = bx, by
	}
	return inside, false
}
