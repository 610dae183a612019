package geojson

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/charset"
	"github.com/georefresh/georefresh/internal/format/spelling"
	"github.com/georefresh/georefresh/internal/record"
)

// patience is how many values may be something else before a file is taken not to be GeoJSON.
const patience = 1000

// Read is the [format.Read] of GeoJSON. A file is any series of FeatureCollections, arrays of
// features, features and geometries, which covers GeoJSON Lines and RFC 8142.
func Read(ctx context.Context, in format.Input, each func(record.Record) error) error {
	encoding, err := charset.Detect(in.Open, in.Settings.Encoding)
	if err != nil {
		return err
	}
	r := reader{ctx: ctx, in: in, each: each, open: func() (io.ReadCloser, error) { return charset.Decode(in.Open, encoding) }}
	r.dates = dates{known: in.Known, columns: map[string]*spelling.Column{}}
	return r.read()
}

type reader struct {
	ctx  context.Context
	in   format.Input
	open func() (io.ReadCloser, error)
	// each is nil in a pass that only looks for late.
	each func(record.Record) error

	scanner
	parser parser
	fields []record.Field
	dates  dates

	values, collections int64
	meant               bool   // something in the file is GeoJSON
	firstProblem        string // with its place
	// late has the SRID of each collection whose crs follows its features. It is nil until it is needed.
	late map[int64]int
}

func (r *reader) read() error {
	text, err := r.open()
	if err != nil {
		return err
	}
	defer text.Close()
	r.scanner = scanner{in: text, line: 1}
	for err == nil && r.next() {
		err = r.outermost()
	}
	switch {
	case r.err != nil && !errors.Is(r.err, io.EOF): // the cause of whatever followed
		return r.err
	case err != nil:
		return err
	case r.values == 0 && r.collections == 0:
		return fault.Permanentf("write a layer without features as a FeatureCollection with none", "%s is empty", r.in.Name)
	case r.values > 0 && !r.meant && r.each != nil:
		return r.notGeoJSON()
	}
	return nil
}

func (r *reader) outermost() error {
	place := record.Place{Source: r.in.Name, Unit: "line", Number: r.line}
	n, err := 0, errUnbalanced
	switch {
	case r.rest[0] == '#', r.has(2) && (bytes.HasPrefix(r.rest, []byte("//")) || bytes.HasPrefix(r.rest, []byte("```"))):
		if n = r.until(0, endsLine); n <= record.MaxBytes && bytes.IndexByte(r.rest[:n], '{') < 0 { // a remark, which hides no feature
			r.take(n)
			return nil
		}
	case r.rest[0] == '[' && r.values == 0:
		r.collections++
		r.take(1)
		return r.features(r.in.Settings.SRID)
	case r.rest[0] == '{':
		if n, err = r.measure(0, true); errors.Is(err, errCollection) {
			return r.collection(n)
		}
	}
	return r.value(n, err, place, r.in.Settings.SRID)
}

// features reads the items of an array that is open, and its end.
func (r *reader) features(srid int) error {
	r.byLine, r.strict = false, false
	for r.next() {
		place := record.Place{Source: r.in.Name, Unit: "feature", Number: r.values + 1}
		var n int
		var err error
		switch r.rest[0] {
		case ']':
			r.take(1)
			r.byLine, r.strict = false, false
			return nil
		case '{', '[':
			n, err = r.measure(0, false)
		default:
			if n = r.until(0, func(c byte) bool { return c == ',' || c == ']' }); !r.has(n) {
				err = errCutOff
			} else if !json.Valid(r.rest[:n]) {
				err = errUnbalanced
			}
		}
		if err := r.value(n, err, place, srid); err != nil {
			return err
		}
	}
	return fault.Permanentf(sendWhole, "%s is cut off at line %d, before the end of its features", r.in.Name, r.line)
}

// value delivers the next n bytes or, if they could not be measured, their line.
func (r *reader) value(n int, err error, place record.Place, srid int) error {
	if err == nil && !r.endsValue(n) {
		err = errUnbalanced
	}
	if err == nil {
		r.byLine = bytes.IndexByte(r.rest[:n], '\n') < 0 && r.alone(n)
	} else {
		if n, err = r.badLine(err, place.Unit == "line"); err != nil {
			return err
		}
		r.byLine, r.strict = true, true
	}
	data := r.take(n)
	if r.values++; r.values%1024 == 0 && r.ctx.Err() != nil {
		return r.ctx.Err()
	} else if r.each == nil {
		return nil
	}

	feature, meant := r.parser.feature(data, srid, r.fields[:0])
	feature.Place, r.fields, r.meant = place, feature.Fields, r.meant || meant
	if !r.meant {
		r.firstProblem = cmp.Or(r.firstProblem, fmt.Sprintf("%s %d: %s", place.Unit, place.Number, feature.Problem))
		if r.values >= patience {
			return r.notGeoJSON()
		}
	}
	if err := r.respell(feature.Fields); err != nil {
		return err
	}
	return r.each(feature)
}

func (r *reader) notGeoJSON() error {
	return fault.Permanentf("export it as GeoJSON, or correct source.format", "%s is not GeoJSON: %s", r.in.Name, r.firstProblem)
}
