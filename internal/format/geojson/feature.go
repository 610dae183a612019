// Package geojson turns GeoJSON into records: a whole file in any of its usual
// layouts, or one feature, geometry or value that came some other way.
//
// Wherever it takes an SRID, that is for a geometry which states no `crs`, and 0 means 4326.
package geojson

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

// NoGeometry is the problem of a feature that lacks the member `geometry` and
// is otherwise sound. It is none for a delete.
const NoGeometry = `the feature has no member "geometry"; write null for none`

// Feature returns the record of one Feature, or of one bare geometry. Whatever is
// wrong goes into its Problem, beside the fields that could be read. Its Raw is part of data.
func Feature(data []byte, srid int) record.Record {
	p := newParser()
	defer p.release()
	r, _ := p.feature(data, srid, nil)
	return r
}

// feature appends to fields. It also reports whether data was meant as GeoJSON.
func (p *parser) feature(data []byte, srid int, fields []record.Field) (r record.Record, meant bool) {
	var o object
	err := p.parse(data, func() error {
		o = object{fields: fields}
		return p.object(&o, 0)
	})
	r = record.Record{ID: o.id, Fields: o.fields}
	if err = cmp.Or(err, o.problem); err == nil {
		r.Geometry, err = p.shapeOf(&o, srid)
	}
	if err != nil {
		r.Problem, r.Raw = err.Error(), data[:min(len(data), record.MaxRaw)]
	}
	return r, o.isFeature() || o.code() != 0
}

func (o *object) isFeature() bool {
	return strings.EqualFold(o.kind, "Feature") || o.seen&hasType == 0 && o.seen&hasGeometry != 0
}

func (p *parser) shapeOf(o *object, srid int) (string, error) {
	switch {
	case o.code() != 0:
		return p.ewkb(o, srid)
	case o.seen&hasType == 0 && !o.isFeature():
		return "", errors.New(`it has no "type", so it is no GeoJSON feature`)
	case strings.EqualFold(o.kind, "FeatureCollection"):
		return "", errors.New(`it is a FeatureCollection within another, or with no array "features"`)
	case !o.isFeature():
		return "", fmt.Errorf("its type is %.40q, which is neither Feature nor a geometry", o.kind)
	case o.seen&hasGeometry == 0:
		return "", errors.New(NoGeometry)
	case o.geometry == nil:
		return "", nil
	}
	return p.ewkb(o.geometry, cmp.Or(o.srid, srid))
}

// object is a feature or a geometry. Its members come in any order, so they are
// gathered before any is interpreted.
type object struct {
	seen member
	kind string
	srid int

	id       record.Field
	fields   []record.Field
	geometry *object

	coordinates []byte
	parts       []object

	// problem is the first fault that did not keep the other members from being read.
	problem error
}

type member uint8

const (
	hasType member = 1 << iota
	hasID
	hasProperties
	hasGeometry
	hasCoordinates
	hasGeometries
	hasCRS
)

var memberNames = [...]string{"type", "id", "properties", "geometry", "coordinates", "geometries", "crs"}

// memberNamed returns 0 for a foreign member.
func memberNamed(name []byte) member {
	for i, known := range memberNames {
		if len(name) == len(known) && bytes.EqualFold(name, []byte(known)) {
			return 1 << i
		}
	}
	return 0
}

func (o *object) note(err error) { o.problem = cmp.Or(o.problem, err) }

func (p *parser) object(o *object, depth int) error {
	if depth > record.MaxDepth {
		return errTooDeep
	}
	return p.members(func(name []byte) error {
		m := memberNamed(name)
		if o.seen&m != 0 {
			o.note(fmt.Errorf("it has the member %q twice", name))
			m = 0
		}
		o.seen |= m
		switch next := p.json.PeekKind(); {
		case m == hasProperties && next == '{' && depth == 0:
			return p.fields(&o.fields, o.note)
		case m == hasGeometry && next == '{' && depth == 0:
			o.geometry = new(object)
			return p.object(o.geometry, 1)
		case m == hasGeometries && next == '[':
			return p.parts(o, depth+1)
		}
		value, err := p.value()
		if err == nil && m != 0 && (depth == 0 || m&(hasID|hasProperties|hasGeometry) == 0) {
			o.note(o.set(m, value))
		}
		return err
	})
}

func (p *parser) parts(o *object, depth int) error {
	if _, err := p.json.ReadToken(); err != nil {
		return err
	}
	for p.json.PeekKind() != ']' {
		if p.json.PeekKind() != '{' {
			value, err := p.value()
			if err != nil {
				return err
			}
			o.note(fmt.Errorf("a part of the GeometryCollection is %s, and no geometry", brief(value)))
			continue
		}
		var part object
		if err := p.object(&part, depth); err != nil {
			return err
		}
		if o.note(part.problem); part.code() == 0 {
			o.note(part.unknownType())
		}
		if o.problem == nil { // so that a million empty objects take no room
			o.parts = append(o.parts, part)
		}
	}
	_, err := p.json.ReadToken()
	return err
}

// set takes a member that was not read piece by piece.
func (o *object) set(m member, value []byte) (err error) {
	null := value[0] == 'n'
	switch {
	case m == hasType && value[0] == '"':
		o.kind, err = unquote(value)
		o.kind = strings.TrimSpace(o.kind)
	case m == hasType:
		return fmt.Errorf(`"type" is %s, and no string`, brief(value))
	case m == hasCoordinates:
		o.coordinates = value
	case m == hasCRS:
		o.srid, err = CRS(value)
	case m == hasGeometries:
		return fmt.Errorf(`"geometries" is %s, and no array`, brief(value))
	case null:
	case m == hasID && (value[0] == '{' || value[0] == '['):
		return fmt.Errorf(`"id" is %s, and neither a string nor a number`, brief(value))
	case m == hasID:
		o.id, err = field("id", value)
	case m == hasGeometry:
		return fmt.Errorf(`"geometry" is %s, and no object`, brief(value))
	case m == hasProperties && string(value) != "[]": // which is how PHP writes none
		return fmt.Errorf(`"properties" is %s, and no object`, brief(value))
	}
	return err
}
