package csv

import (
	"strings"

	"github.com/georefresh/georefresh/internal/format/spatial"
	"github.com/georefresh/georefresh/internal/format/spelling"
	"github.com/georefresh/georefresh/internal/record"
)

// fill makes a row into a record, whose slices it uses again.
func (t *table) fill(rec *record.Record, r *row) {
	rec.Place.Number, rec.Fields = r.line, rec.Fields[:0]
	for i, cell := range r.cells[:min(len(r.cells), len(t.columns))] {
		if c := &t.columns[i]; c.kept {
			rec.Fields = append(rec.Fields, c.field(cell))
		}
	}
	rec.Geometry, rec.Raw = "", nil
	if rec.Problem = t.misshapen(r); r.line == t.totals.line {
		rec.Problem = "it is a row of totals"
	}
	if rec.Whole = rec.Problem == ""; rec.Whole {
		for i := len(r.cells); i < len(t.columns); i++ { // columns with no name, at the end
			if t.columns[i].kept {
				rec.Fields = append(rec.Fields, t.columns[i].field(cell{}))
			}
		}
		var err error
		if rec.Geometry, err = t.geometryOf(r); err != nil {
			rec.Problem = err.Error()
		}
	}
	if rec.Problem != "" {
		rec.Raw = []byte(r.raw[:min(len(r.raw), record.MaxRaw)])
	}
}

func (c *column) field(cell cell) record.Field {
	if cell.text == "" && cell.quoted && c.sparing && c.Type() == record.Text {
		return record.Field{Name: c.Name, Type: record.Text}
	}
	return c.Field(cell.text)
}

func (t *table) geometryOf(r *row) (string, error) {
	if i := t.geometry.Text; i >= 0 {
		if spelling.IsNull(strings.TrimSpace(r.cells[i].text)) {
			return "", nil
		}
		return spatial.FromText(r.cells[i].text, t.srid)
	}
	x, _ := t.coordinate(r, t.geometry.Longitude)
	y, _ := t.coordinate(r, t.geometry.Latitude)
	return spatial.FromCoordinates(x, y, t.srid)
}

// hasReadableGeometry spares the survey the making of points.
func (t *table) hasReadableGeometry(r *row) bool {
	if t.geometry.Text >= 0 {
		_, err := t.geometryOf(r)
		return err == nil
	}
	x, xIsNumber := t.coordinate(r, t.geometry.Longitude)
	y, yIsNumber := t.coordinate(r, t.geometry.Latitude)
	return xIsNumber && yIsNumber || x == "" && y == ""
}

// coordinate returns a number in its plain spelling, "" for NULL, and any other text as it is.
func (t *table) coordinate(r *row, i int) (text string, isNumber bool) {
	text = strings.TrimSpace(r.cells[i].text)
	if number, is := t.columns[i].Number(text); is {
		return number, true
	} else if spelling.IsNull(text) {
		return "", false
	}
	return text, false
}
