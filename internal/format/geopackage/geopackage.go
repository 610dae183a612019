// Package geopackage reads the features of one layer of a GeoPackage.
//
// A GeoPackage is an SQLite database, and so can hold SQL of its author's. None of
// that is ever run: only plain tables are read, and nothing is written.
package geopackage

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/crs"
	"github.com/georefresh/georefresh/internal/record"
)

// Read implements [format.Read].
func Read(ctx context.Context, in format.Input, each func(record.Record) error) error {
	f, err := open(ctx, in)
	if err != nil {
		return err
	}
	defer f.Close()
	l, err := f.chooseLayer(ctx, in)
	if err != nil {
		return err
	}
	srid, err := crs.SRID(ctx, in, l.crs)
	if err != nil {
		return err
	}

	r := record.Record{Place: record.Place{Source: in.Name, Unit: "feature"}, Whole: true}
	geometry, values := converter{srid: uint32(srid)}, make([]any, 1+len(l.columns))
	into := make([]any, len(values))
	for i := range values {
		into[i] = &values[i]
	}
	return f.query(ctx, l.query(), nil, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return f.explain(ctx, err)
		}
		r.Place.Number++
		r.Fields, r.Geometry, r.Problem = r.Fields[:0], "", ""
		for i, c := range l.columns {
			switch value := values[1+i]; c.name {
			case l.id:
				r.ID = c.field(value)
				if id, whole := value.(int64); whole { // GIS programs call a feature by it
					r.Place.Number = id
				}
			case l.geometry:
				if r.Geometry, err = geometry.convert(value); err != nil {
					r.Problem = "its geometry " + err.Error()
				}
			default:
				r.Fields = append(r.Fields, c.field(value))
			}
		}
		if values[0] != int64(0) {
			r.Geometry, r.Problem = "", fmt.Sprintf("it has over %d MiB", record.MaxBytes>>20)
		}
		return each(r)
	})
}

// query selects whether a row is too large, and then its columns. SQLite measures
// a value without loading it. Of a large row we load only the small ones, for its key.
func (l *layer) query() string {
	var whole, small, sizes []string
	for _, c := range l.columns {
		name := quote(c.name)
		whole = append(whole, "+"+name) // the driver would parse a plain column's dates by rules of its own
		small = append(small, fmt.Sprintf("iif(octet_length(%[1]s) <= %d, %[1]s, NULL)", name, record.MaxRaw/record.MaxColumns))
		sizes = append(sizes, "ifnull(octet_length("+name+"), 0)")
	}
	return fmt.Sprintf("SELECT 0, %s FROM %[3]s NOT INDEXED WHERE %[4]s <= %[5]d UNION ALL SELECT 1, %[2]s FROM %[3]s NOT INDEXED WHERE %[4]s > %[5]d",
		strings.Join(whole, ", "), strings.Join(small, ", "), quote(l.table), sum(sizes), record.MaxBytes)
}

// sum adds by halves, since SQLite limits how deeply an expression nests.
func sum(terms []string) string {
	if len(terms) == 1 {
		return terms[0]
	}
	return "(" + sum(terms[:len(terms)/2]) + " + " + sum(terms[len(terms)/2:]) + ")"
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
