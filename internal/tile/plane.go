package tile

import "math"

// A point lies in the Mercator square, with 0,0 in the north-west and 1,1 in
// the south-east.
type point struct{ x, y float64 }

type box struct{ minX, minY, maxX, maxY float64 }

func square(centre point, reach float64) box {
	return box{centre.x - reach, centre.y - reach, centre.x + reach, centre.y + reach}
}

func (b box) union(o box) box {
	return box{min(b.minX, o.minX), min(b.minY, o.minY), max(b.maxX, o.maxX), max(b.maxY, o.maxY)}
}

func (b box) meets(o box) bool {
	return b.minX <= o.maxX && o.minX <= b.maxX && b.minY <= o.maxY && o.minY <= b.maxY
}

func (b box) covers(o box) bool {
	return b.minX <= o.minX && o.maxX <= b.maxX && b.minY <= o.minY && o.maxY <= b.maxY
}

// An edge is a directed segment. One of no length stands for a point.
type edge struct{ a, b point }

func (e edge) bounds() box { return square(e.a, 0).union(square(e.b, 0)) }

// touches reports whether e meets b, the square of the given centre and reach.
func (e edge) touches(b box, centre point, reach float64) bool {
	if e.a.x < b.minX && e.b.x < b.minX || e.a.x > b.maxX && e.b.x > b.maxX ||
		e.a.y < b.minY && e.b.y < b.minY || e.a.y > b.maxY && e.b.y > b.maxY {
		return false
	}
	return math.Abs(e.cross(centre)) <= reach*(math.Abs(e.b.x-e.a.x)+math.Abs(e.b.y-e.a.y))
}

// cross is positive on one side of e and negative on the other. The conversions
// forbid fused multiplication, so that every caller gets the same sign for a
// point on the edge.
func (e edge) cross(p point) float64 {
	return float64((e.b.x-e.a.x)*(p.y-e.a.y)) - float64((e.b.y-e.a.y)*(p.x-e.a.x))
}

func (e edge) side(p point) int {
	if e.cross(p) > 0 {
		return 1
	}
	return 0
}

// crossings is what e adds to the winding number on the way from p to q, first
// along p's row and then along q's column. Neither may pass through a vertex,
// which snap sees to.
func (e edge) crossings(p, q point) int {
	n, corner := 0, point{q.x, p.y}
	if (e.a.y < p.y) != (e.b.y < p.y) {
		n += e.side(corner) - e.side(p)
	}
	if (e.a.x < q.x) != (e.b.x < q.x) {
		n += e.side(q) - e.side(corner)
	}
	return n
}

// snap moves p to odd multiples of 2^-42, by at most 1/64 of a unit at zoom 24.
// Tile centres are even multiples, so no vertex shares a row or column with one.
func snap(p point) point {
	const steps = 1 << 41
	return point{(math.Floor(p.x*steps) + 0.5) / steps, (math.Floor(p.y*steps) + 0.5) / steps}
}

// orient turns a ring so that it winds once round its inside, or minus once if
// it is a hole.
func orient(ring []edge, hole bool) {
	var area float64
	for _, e := range ring {
		area += e.cross(ring[0].a)
	}
	if (area < 0) != hole {
		for i, e := range ring {
			ring[i] = edge{e.b, e.a}
		}
	}
}
