package geojson

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// Geometry returns a geometry object as EWKB in hex, and null as "".
//
// A third ordinate is Z and a fourth is M. Where only some positions have one, it
// is 0 in the others. Validity is left to PostGIS, which also closes open rings.
func Geometry(data []byte, srid int) (string, error) {
	if strings.TrimSpace(string(data[:min(len(data), 64)])) == "null" {
		return "", nil
	}
	p := newParser()
	defer p.release()
	var o object
	if err := p.parse(data, func() error { o = object{}; return p.object(&o, 1) }); err != nil {
		return "", fmt.Errorf("the geometry: %w", err)
	}
	return p.ewkb(&o, srid)
}

// The types of geometry, as WKB numbers them.
const (
	point = iota + 1
	lineString
	polygon
	multiPoint
	multiLineString
	multiPolygon
	collection
)

var typeNames = [...]string{"Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"}

// code returns 0 if the object is no geometry.
func (o *object) code() uint32 {
	for i, name := range typeNames {
		if len(o.kind) == len(name) && strings.EqualFold(o.kind, name) {
			return uint32(i + 1)
		}
	}
	return 0
}

func (o *object) unknownType() error {
	if o.seen&hasType == 0 {
		return errors.New(`the geometry has no "type"`)
	}
	return fmt.Errorf("%.40q is no type of geometry", o.kind)
}

func (p *parser) ewkb(o *object, srid int) (string, error) {
	w := &p.wkb
	w.srid = cmp.Or(o.srid, srid, 4326)
	// Most shapes are flat. One that turns out not to be is written again.
	for w.dimensions, w.widest = 2, 2; ; w.dimensions = w.widest {
		w.out = w.out[:0]
		if err := w.geometry(o); err != nil {
			return "", err
		}
		if w.widest == w.dimensions {
			w.hex = hex.AppendEncode(w.hex[:0], w.out)
			return string(w.hex), nil
		}
	}
}

// wkb writes a geometry straight from its text, with no shape in between.
type wkb struct {
	out, hex   []byte
	srid       int
	dimensions int    // that are written
	widest     int    // that were met
	text       []byte // the coordinates that are yet to be read
}

func (w *wkb) geometry(o *object) error {
	code := o.code()
	switch {
	case o.problem != nil:
		return o.problem
	case code == 0:
		return o.unknownType()
	case o.srid != 0 && o.srid != w.srid:
		return fmt.Errorf("a GeometryCollection in SRID %d has a part in SRID %d", w.srid, o.srid)
	case code == collection && o.seen&hasGeometries == 0:
		return errors.New(`the GeometryCollection has no "geometries"`)
	case code == collection:
		w.header(code)
		w.uint32(uint32(len(o.parts)))
		for i := range o.parts {
			if err := w.geometry(&o.parts[i]); err != nil {
				return err
			}
		}
		return nil
	case o.coordinates == nil:
		return fmt.Errorf(`the %s has no "coordinates"`, typeNames[code-1])
	}
	if w.text = o.coordinates; w.text[0] == 'n' {
		w.text = []byte("[]")
	}
	if err := w.shape(code); err != nil {
		return fmt.Errorf("the %s has %w", typeNames[code-1], err)
	}
	return nil
}

func (w *wkb) header(code uint32) {
	const littleEndian, withZ, withM, withSRID = 1, 1 << 31, 1 << 30, 1 << 29
	outermost := len(w.out) == 0
	if w.dimensions > 2 {
		code |= withZ
	}
	if w.dimensions > 3 {
		code |= withM
	}
	w.out = append(w.out, littleEndian)
	if !outermost {
		w.uint32(code)
		return
	}
	w.uint32(code | withSRID)
	w.uint32(uint32(w.srid))
}

func (w *wkb) uint32(n uint32) { w.out = binary.LittleEndian.AppendUint32(w.out, n) }
