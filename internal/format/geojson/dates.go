package geojson

import (
	"maps"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/spelling"
	"github.com/georefresh/georefresh/internal/record"
)

// dates reads a string that is not ISO 8601 in a column that has dates already. Only the
// whole column tells 01/02 from 02/01, so the first such string costs a pass over the file.
type dates struct {
	known record.Known
	// columns has nil for a name whose column is of another type.
	columns map[string]*spelling.Column
	settled bool
}

func (d *dates) columnOf(f record.Field) *spelling.Column {
	if f.Type != record.Text || f.Text == "" || d.known == nil {
		return nil
	}
	c, met := d.columns[f.Name]
	if !met && len(d.columns) < record.MaxColumns {
		if t := d.known(f.Name); t == record.Date || t == record.Timestamp || t == record.Timestamptz {
			c = &spelling.Column{Name: f.Name, Known: t}
		}
		d.columns[f.Name] = c
	}
	return c
}

func (r *reader) respell(fields []record.Field) error {
	for i, f := range fields {
		c := r.dates.columnOf(f)
		if c == nil {
			continue
		}
		if !r.dates.settled {
			if err := r.settleDates(); err != nil {
				return err
			}
		}
		fields[i] = c.Field(f.Text)
	}
	return nil
}

func (r *reader) settleDates() error {
	r.dates.settled = true
	ahead := reader{ctx: r.ctx, in: r.in, open: r.open, late: r.late, each: func(feature record.Record) error {
		for _, f := range feature.Fields {
			if c := r.dates.columnOf(f); c != nil {
				c.Observe(f.Text, feature.Place.Number)
			}
		}
		return nil
	}}
	if err := ahead.read(); err != nil {
		return err
	}
	var columns []*spelling.Column
	for _, name := range slices.Sorted(maps.Keys(r.dates.columns)) {
		if c := r.dates.columns[name]; c != nil {
			columns = append(columns, c)
		}
	}
	if err := spelling.Settle(columns); err != nil {
		return fault.Permanentf("have its dates written in ISO 8601, as 2024-12-31", "%s: %w", r.in.Name, err)
	}
	return nil
}
