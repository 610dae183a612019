package shapefile

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
)

// EWKB's types and flags.
const (
	wkbPoint   = 1
	wkbLine    = 2
	wkbPolygon = 3
	wkbMulti   = 3 // added to any of those

	wkbZ    = 0x80000000
	wkbM    = 0x40000000
	wkbSRID = 0x20000000
)

// encoder turns shapes into EWKB.
type encoder struct {
	srid  uint32
	shape shape
	out   []byte
}

// encode returns hex, or "" for a null shape. Its error goes on from "its shape".
// A line or a polygon has its multi type only if there are several, as GDAL has it.
func (e *encoder) encode(data []byte) (_ string, err error) {
	if e.shape, err = parseShape(data); err != nil || e.shape.kind == kindNull {
		return "", err
	}
	e.out = e.out[:0]
	switch e.shape.kind {
	case kindPoint:
		e.begin(wkbPoint)
		e.point(0)
	case kindMultiPoint:
		e.begin(wkbMulti + wkbPoint)
		e.count(e.shape.points())
		for i := range e.shape.points() {
			e.begin(wkbPoint)
			e.point(i)
		}
	default:
		err = e.parted()
	}
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(e.out), nil
}

func (e *encoder) parted() error {
	parts, err := e.shape.parts()
	if err != nil {
		return err
	} else if e.shape.kind == kindMultiPatch {
		return e.patches(parts)
	}
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.from == p.to })
	if e.shape.kind == kindLine {
		e.several(wkbLine, len(parts))
		for _, p := range parts {
			e.begin(wkbLine)
			e.path(p)
		}
		return nil
	}
	polygons, err := sortRings(e.shape, parts)
	e.several(wkbPolygon, len(polygons))
	for _, rings := range polygons {
		e.polygon(rings)
	}
	return err
}

func (e *encoder) several(kind uint32, n int) {
	if n != 1 {
		e.begin(wkbMulti + kind)
		e.count(n)
	}
}

func (e *encoder) begin(kind uint32) {
	if e.shape.z != nil {
		kind |= wkbZ
	}
	if e.shape.m != nil {
		kind |= wkbM
	}
	if len(e.out) > 0 {
		e.out = binary.LittleEndian.AppendUint32(append(e.out, 1), kind)
		return
	}
	e.out = binary.LittleEndian.AppendUint32(append(e.out, 1), kind|wkbSRID)
	e.out = binary.LittleEndian.AppendUint32(e.out, e.srid)
}

func (e *encoder) count(n int) { e.out = binary.LittleEndian.AppendUint32(e.out, uint32(n)) }

func (e *encoder) polygon(rings []part) {
	e.begin(wkbPolygon)
	e.count(len(rings))
	for _, ring := range rings {
		e.path(ring)
	}
}

func (e *encoder) path(p part) {
	e.count(p.to - p.from)
	for i := p.from; i < p.to; i++ {
		e.point(i)
	}
}

func (e *encoder) point(i int) {
	s := &e.shape
	if e.out = append(e.out, s.xy[16*i:][:16]...); s.z != nil {
		e.out = append(e.out, s.z[8*i:][:8]...)
	}
	if s.m != nil {
		m := float(s.m, i)
		if !isMeasure(m) {
			m = math.NaN()
		}
		e.out = binary.LittleEndian.AppendUint64(e.out, math.Float64bits(m))
	}
}
