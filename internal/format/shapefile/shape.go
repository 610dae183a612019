package shapefile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// The kinds of shape. With Z their number is 10 higher, and with M alone 20.
const (
	kindNull       = 0
	kindPoint      = 1
	kindLine       = 3
	kindPolygon    = 5
	kindMultiPoint = 8
	kindMultiPatch = 31
)

var errShort = errors.New("is shorter than its counts say")

// shape is a view of a shape's bytes.
type shape struct {
	kind int
	// Each of these is an array of little-endian numbers. z and m are nil where it has none.
	starts, roles, xy, z, m []byte
}

// part is the points from one index up to another.
type part struct{ from, to int }

func parseShape(data []byte) (s shape, err error) {
	c := cursor{rest: data}
	number := c.count()
	s.kind = number % 10
	hasZ, hasM := number/10 == 1, number > 10
	switch {
	case c.short:
		return s, errShort
	case number == kindNull:
		return s, nil
	case number == kindMultiPatch:
		s.kind, hasZ = number, true
	case number > 28 || s.kind != kindPoint && s.kind != kindLine && s.kind != kindPolygon && s.kind != kindMultiPoint:
		return s, fmt.Errorf("has the unknown type %d", number)
	}

	// All but a point begin with a box, and have a range before their Z and before their M.
	parts, points, bounds := 0, 1, 0
	if s.kind != kindPoint {
		if c.take(4, 8); s.kind != kindMultiPoint {
			parts = c.count()
		}
		points, bounds = c.count(), 2
	}
	if s.starts = c.take(parts, 4); s.kind == kindMultiPatch {
		s.roles = c.take(parts, 4)
	}
	if s.xy = c.take(points, 16); hasZ {
		c.take(bounds, 8)
		s.z = c.take(points, 8)
	}
	if c.short {
		return s, errShort
	}
	if hasM { // they may be left out, or all say "no data"
		c.take(bounds, 8)
		if m := c.take(points, 8); anyMeasure(m) {
			s.m = m
		}
	}
	return s, nil
}

func isMeasure(m float64) bool { return m >= -1e38 }

func anyMeasure(m []byte) bool {
	for i := range len(m) / 8 {
		if isMeasure(float(m, i)) {
			return true
		}
	}
	return false
}

func (s shape) points() int { return len(s.xy) / 16 }

func (s shape) at(i int) (x, y float64) { return float(s.xy, 2*i), float(s.xy, 2*i+1) }

// parts requires that each point is in exactly one.
func (s shape) parts() ([]part, error) {
	parts := make([]part, len(s.starts)/4)
	to := s.points()
	for i := len(parts) - 1; i >= 0; i-- {
		if parts[i] = (part{integer(s.starts, i), to}); parts[i].from > to {
			return nil, errors.New("has parts that are out of order")
		}
		to = parts[i].from
	}
	if to != 0 {
		return nil, errors.New("has points that are in no part")
	}
	return parts, nil
}

func float(array []byte, i int) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(array[8*i:]))
}

func integer(array []byte, i int) int {
	return int(min(binary.LittleEndian.Uint32(array[4*i:]), math.MaxInt32))
}

// cursor gives nothing more once it has run short.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(count, size int) (taken []byte) {
	if c.short = c.short || count > len(c.rest)/size; !c.short {
		taken, c.rest = c.rest[:count*size], c.rest[count*size:]
	}
	return taken
}

func (c *cursor) count() int {
	if b := c.take(1, 4); b != nil {
		return integer(b, 0)
	}
	return 0
}
