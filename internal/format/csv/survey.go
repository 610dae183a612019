package csv

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/spatial"
	"github.com/georefresh/georefresh/internal/format/spelling"
	"github.com/georefresh/georefresh/internal/record"
)

// table is what is known of a file as a whole.
type table struct {
	*header
	open    opener
	folded  map[string]bool // the header's names
	columns []column        // one for each of those, or for its place
	srid    int
	nulls   []string

	first  bool // the first row has been seen
	units  *row // the first row, if it gives the columns' units
	totals totals
}

type column struct {
	spelling.Column
	// kept is not set for the geometry's text, nor for a column with neither a name nor a value.
	kept bool
	// sparing is set if some cell has no quotes, so that "" was written to differ from NULL.
	sparing bool
}

// survey reads a whole file, and refuses one that is cut off or ambiguous.
func survey(ctx context.Context, in format.Input) (*table, error) {
	open, err := textOf(ctx, in)
	if err != nil {
		return nil, err
	}
	h, err := findHeader(open, in.Settings)
	if err != nil {
		return nil, err
	}
	t := &table{header: h, open: open, srid: spatial.SRID(in.Settings), nulls: in.Settings.CSV.Nulls}
	if err := t.makeColumns(in); err != nil {
		return nil, err
	}
	if err := t.eachRow(t.observe); err != nil {
		return nil, err
	}
	if r := t.units; r != nil && !t.isUnits(r) {
		t.units = nil
		t.learn(r)
	}
	return t, t.settle()
}

func (t *table) makeColumns(in format.Input) error {
	t.folded = map[string]bool{}
	for i, name := range t.names {
		c := column{kept: name != "" && i != t.geometry.Text}
		if c.Name = name; name == "" {
			c.Name = fmt.Sprintf("column_%d", i+1)
		}
		if t.folded[record.Fold(c.Name)] {
			return fault.Permanentf(fmt.Sprintf("rename one, or set source.csv.header to %d and list all the names in source.csv.names", t.line),
				"line %d: two columns have the name %.60q", t.line, c.Name)
		}
		t.folded[record.Fold(c.Name)] = true
		if in.Known != nil {
			c.Known = in.Known(c.Name)
		}
		c.kept = c.kept || name == "" && c.Known != ""
		c.Decimal, c.Dates = spelling.Convention(in.Settings.CSV.Decimal), spelling.Convention(in.Settings.CSV.Dates)
		c.Coordinate = i == t.geometry.Longitude || i == t.geometry.Latitude
		c.Degrees = c.Coordinate && (t.srid == spatial.WGS84 || c.Known == record.Text) // text settles no convention
		t.columns = append(t.columns, c)
	}
	return t.checkWidth()
}

func (t *table) observe(r *row) error {
	if !r.ended {
		if sign := t.signOfCut(r); sign != "" {
			return cutOff(r.line, sign)
		}
	}
	switch {
	case t.misshapen(r) != "":
	case !t.first && mayBeUnits(r):
		t.units = &row{cells: slices.Clone(r.cells), line: r.line}
	case !t.totals.observe(t, r):
		t.learn(r)
	}
	t.first = true
	return nil
}

// learn shows the columns a row, unless it will be a dead letter, which must decide no type.
func (t *table) learn(r *row) {
	if !t.hasReadableGeometry(r) {
		return
	}
	for i, cell := range r.cells[:min(len(r.cells), len(t.columns))] {
		if c := &t.columns[i]; i != t.geometry.Text {
			c.Observe(cell.text, r.line)
			c.kept = c.kept || c.Type() != ""
			c.sparing = c.sparing || !cell.quoted
		}
	}
}

func (t *table) settle() error {
	if err := t.checkWidth(); err != nil {
		return err
	}
	var columns []*spelling.Column
	for i := range t.columns {
		columns = append(columns, &t.columns[i].Column)
	}
	err := spelling.Settle(columns)
	if open, is := errors.AsType[*spelling.AmbiguityError](err); is && open.Date {
		return fault.Permanentf("set source.csv.dates to dmy or mdy", "%w", err)
	} else if is {
		return fault.Permanentf("set source.csv.decimal to point or comma", "%w", err)
	}
	return err
}

func (t *table) checkWidth() error {
	kept := 0
	for i := range t.columns {
		if t.columns[i].kept {
			kept++
		}
	}
	if kept > record.MaxColumns {
		return tooWide(t.line)
	}
	return nil
}

func tooWide(line int64) error {
	return fault.Permanentf("export fewer columns", "line %d has over %d columns", line, record.MaxColumns)
}
