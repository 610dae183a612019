package csv

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/format/spelling"
	"github.com/georefresh/georefresh/internal/record"
)

// mayBeUnits reports whether the first row has no number, and so may be a row of units.
func mayBeUnits(r *row) bool {
	return !slices.ContainsFunc(r.cells, func(c cell) bool {
		first := strings.IndexAny(c.text, "0123456789")
		return first == 0 || first > 0 && first < len(c.text)-1 || len(c.text) > 30 // but m2 is a unit
	})
}

// isUnits judges that row once the others have given the types. None of its cells
// is a value of its column, and it has nothing where a feature has its key or name.
func (t *table) isUnits(r *row) bool {
	if !t.columns[0].Coordinate && !spelling.IsNull(strings.TrimSpace(r.cells[0].text)) {
		return false
	}
	for i, cell := range r.cells[:min(len(r.cells), len(t.columns))] {
		c := &t.columns[i]
		if f := c.Field(cell.text); !f.Null && (f.Type != record.Text || c.Type() == record.Text || c.Type() == "") {
			return false
		}
	}
	return true
}

var totalWords = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}

// totals finds the row that a spreadsheet has below its data. A feature may be
// called Total too, so the row must have no geometry, or the longitudes' sum.
type totals struct {
	line       int64
	rows       int
	longitudes float64
}

// observe reports whether a row is the one.
func (s *totals) observe(t *table, r *row) bool {
	place, x := strings.TrimSpace(r.cells[t.firstOfGeometry()].text), 0.0
	if t.geometry.Longitude >= 0 {
		number, _ := t.columns[t.geometry.Longitude].Number(place)
		x, _ = strconv.ParseFloat(number, 64) // 0 for any other text
	}
	first := strings.TrimRight(r.cells[0].text, ": ")
	if s.line == 0 && s.rows > 1 && (place == "" || x != 0 && math.Abs(x-s.longitudes) < 1e-6) &&
		slices.ContainsFunc(totalWords, func(word string) bool { return strings.EqualFold(word, first) }) {
		s.line = r.line
		return true
	}
	s.rows++
	s.longitudes += x
	return false
}
