package shapefile

import (
	"encoding/binary"
	"fmt"

	"github.com/georefresh/georefresh/internal/record"
)

// What a part of a multipatch is.
const (
	triangleStrip = iota
	triangleFan
	outerRing
	innerRing
	firstRing
	furtherRing
)

// patches writes a multipatch as a multipolygon of its faces.
func (e *encoder) patches(parts []part) error {
	role := func(i int) int { return integer(e.shape.roles, i) }
	e.begin(wkbMulti + wkbPolygon)
	countAt, faces := len(e.out), 0
	e.count(0)
	for i := 0; i < len(parts); i++ {
		switch first := i; role(first) {
		case triangleStrip, triangleFan:
			for last := parts[i].from + 2; last < parts[i].to; last++ {
				corner := last - 2
				if role(first) == triangleFan {
					corner = parts[i].from
				}
				e.triangle(corner, last-1, last)
				if faces++; len(e.out) > record.MaxBytes { // triangles take five times the room of a strip
					return errTooLarge
				}
			}
		case outerRing, firstRing:
			for i+1 < len(parts) && (role(i+1) == innerRing || role(i+1) == furtherRing && role(first) == firstRing) {
				i++
			}
			fallthrough
		case innerRing, furtherRing:
			e.polygon(parts[first : i+1])
			faces++
		default:
			return fmt.Errorf("has a part of the unknown type %d", role(first))
		}
	}
	binary.LittleEndian.PutUint32(e.out[countAt:], uint32(faces))
	return nil
}

func (e *encoder) triangle(a, b, c int) {
	e.begin(wkbPolygon)
	e.count(1)
	e.count(4)
	for _, i := range [...]int{a, b, c, a} {
		e.point(i)
	}
}
