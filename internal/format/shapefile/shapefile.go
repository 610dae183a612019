// Package shapefile reads a Shapefile out of a zip, one feature at a time.
package shapefile

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/archive"
	"github.com/georefresh/georefresh/internal/format/crs"
	"github.com/georefresh/georefresh/internal/record"
)

const (
	// idName is what GIS programs call a feature's number, which counts from 0.
	idName = "fid"
	resend = "have it exported again, and sent whole"
)

// Read implements [format.Read].
func Read(ctx context.Context, in format.Input, each func(record.Record) error) error {
	if err := refuseBare(in); err != nil {
		return err
	}
	zip, err := archive.Open(in)
	if err != nil {
		return err
	}
	defer zip.Close()
	l, err := chooseLayer(in, zip.Members)
	if err != nil {
		return err
	}
	wkt, err := l.note(ctx, ".prj")
	if err != nil {
		return err
	}
	srid, err := crs.SRID(ctx, in, crs.Stated{WKT: wkt})
	if err != nil {
		return err
	}
	shapes, err := openShapes(ctx, l)
	if err != nil {
		return err
	}
	defer shapes.Close()
	rows, err := openTable(ctx, l)
	if err != nil {
		return err
	}
	defer rows.Close()
	text, err := findEncoding(ctx, l, in.Settings.Encoding, rows.language)
	if err != nil {
		return err
	}
	rows.useEncoding(decoder(text))
	return join(in.Name, shapes, rows, &encoder{srid: uint32(srid)}, each)
}

// join pairs shapes with rows, which only their order ties together.
func join(name string, shapes *shapes, rows *table, geometry *encoder, each func(record.Record) error) error {
	numbered := !slices.ContainsFunc(rows.columns, func(c column) bool { return record.Fold(c.name) == idName })
	for n := int64(0); ; n++ {
		shape, err := shapes.next()
		switch ended := errors.Is(err, errNoMore); {
		case ended && n == rows.count:
			return errors.Join(shapes.finish(), rows.finish())
		case ended:
			return fault.Permanentf(resend, "%s has %d shapes, but its .dbf has %d rows", shapes.member, n, rows.count)
		case err != nil && !errors.Is(err, errTooLarge):
			return err
		case n == rows.count:
			return fault.Permanentf(resend, "%s has more shapes than the %d rows of its .dbf", shapes.member, rows.count)
		}
		r := record.Record{Place: record.Place{Source: name, Unit: "feature", Number: n + 1}, Whole: true}
		if err == nil {
			r.Geometry, err = geometry.encode(shape)
		}
		if err != nil {
			r.Problem = "its shape " + err.Error()
		}

		if live, err := rows.next(); err != nil {
			return err
		} else if !live {
			continue
		}
		if r.Fields = rows.fields(); numbered {
			r.ID = record.Field{Name: idName, Text: strconv.FormatInt(n, 10), Type: record.Bigint}
		}
		if err := each(r); err != nil {
			return err
		}
	}
}

// cutOff names the file where it has ended too soon.
func cutOff(m archive.Member, err error) error {
	if !fault.IsPermanent(err) && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return fault.Permanentf(resend, "%s is cut off", m)
	}
	return err
}
