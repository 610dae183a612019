// Package csv reads separated values as people and spreadsheets save them.
//
// It goes over a file three times, in bounded memory: for its encoding, for what
// only a whole column can tell, and for its records.
package csv

import (
	"context"
	"fmt"
	"io"

	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/charset"
	"github.com/georefresh/georefresh/internal/record"
)

// Read is the [format.Read] of CSV. It refuses a file before the first record.
func Read(ctx context.Context, in format.Input, each func(record.Record) error) error {
	t, err := survey(ctx, in)
	if err != nil {
		return fmt.Errorf("%s: %w", in.Name, err)
	}
	if at := t.geometry; in.Guessed != nil && at.Text >= 0 {
		in.Guessed.Geometry = t.names[at.Text]
	} else if in.Guessed != nil && at.Longitude >= 0 {
		in.Guessed.Longitude, in.Guessed.Latitude = t.names[at.Longitude], t.names[at.Latitude]
	}
	rec := record.Record{Place: record.Place{Source: in.Name, Unit: "line"}}
	return t.eachRow(func(r *row) error {
		if t.units != nil && r.line == t.units.line {
			return nil
		}
		t.fill(&rec, r)
		return each(rec)
	})
}

// opener returns a file's text from its start.
type opener func() (io.ReadCloser, error)

func textOf(ctx context.Context, in format.Input) (opener, error) {
	open := func() (io.ReadCloser, error) {
		file, err := in.Open()
		if err != nil {
			return nil, err
		}
		return &guard{ctx: ctx, ReadCloser: file}, nil
	}
	encoding, err := charset.Detect(open, in.Settings.Encoding)
	return func() (io.ReadCloser, error) { return charset.Decode(open, encoding) }, err
}
