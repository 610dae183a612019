package geopackage

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/bits"

	"github.com/georefresh/georefresh/internal/record"
)

// EWKB's flags.
const (
	wkbZ     = 0x80000000
	wkbM     = 0x40000000
	wkbSRID  = 0x20000000
	wkbFlags = wkbZ | wkbM
)

// envelopeBytes has the size of the box in a geometry's header, by its code there.
var envelopeBytes = []int{0, 32, 48, 48, 64}

var errShort = errors.New("is shorter than its counts say")

// converter turns a GeoPackage's geometries, which are a header and ISO's WKB, into EWKB.
type converter struct {
	srid    uint32
	in, out []byte
}

// convert returns hex, or "" for NULL. Its error goes on from "its geometry".
func (c *converter) convert(value any) (string, error) {
	if value == nil {
		return "", nil
	}
	blob, _ := value.([]byte)
	if len(blob) < 8 || string(blob[:3]) != "GP\x00" || int(blob[3]>>1&7) >= len(envelopeBytes) {
		return "", errors.New("lacks a GeoPackage's header")
	} else if extended := blob[3]&0x20 != 0; extended {
		return "", errors.New("has a type of its writer's own")
	}
	c.in, c.out = blob[min(8+envelopeBytes[blob[3]>>1&7], len(blob)):], c.out[:0]
	if err := c.geometry(0); err != nil {
		return "", err
	}
	return hex.EncodeToString(c.out), nil
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

func (c *converter) geometry(depth int) error {
	if depth > record.MaxDepth {
		return fmt.Errorf("nests over %d deep", record.MaxDepth)
	} else if len(c.in) < 5 {
		return errShort
	}
	var order byteOrder = binary.LittleEndian
	if c.in[0] == 0 {
		order = binary.BigEndian
	}
	code := order.Uint32(c.in[1:])
	// Older writers mark Z and M as EWKB does, and ISO by adding 1000 and 2000.
	kind, thousands, flags := code&^wkbFlags%1000, code&^wkbFlags/1000, code&wkbFlags
	if thousands > 3 {
		return fmt.Errorf("has the unknown type %d", code)
	}
	flags |= [...]uint32{0, wkbZ, wkbM, wkbZ | wkbM}[thousands]
	pointBytes := 16 + 8*bits.OnesCount32(flags)
	if c.out, c.in = append(c.out, c.in[0]), c.in[5:]; depth == 0 {
		c.out = order.AppendUint32(order.AppendUint32(c.out, kind|flags|wkbSRID), c.srid)
	} else {
		c.out = order.AppendUint32(c.out, kind|flags)
	}

	point := func() error { return c.copy(pointBytes) }
	path := func() error { return c.repeat(order, point) }
	switch kind {
	case 1: // an empty one has NaNs, for PostGIS too
		return point()
	case 2, 8: // a line, or a circular string
		return path()
	case 3, 17: // a polygon, or a triangle
		return c.repeat(order, path)
	case 4, 5, 6, 7, 9, 10, 11, 12, 15, 16: // the multi types, collections, composite curves and surfaces
		return c.repeat(order, func() error { return c.geometry(depth + 1) })
	}
	return fmt.Errorf("has the unknown type %d", code)
}

// repeat copies a count, and then so many elements.
func (c *converter) repeat(order byteOrder, element func() error) error {
	count := c.in
	err := c.copy(4)
	for i := uint32(0); err == nil && i < order.Uint32(count); i++ {
		err = element()
	}
	return err
}

func (c *converter) copy(n int) error {
	if n > len(c.in) {
		return errShort
	}
	c.out, c.in = append(c.out, c.in[:n]...), c.in[n:]
	return nil
}
