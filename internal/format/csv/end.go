package csv

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
)

func cutOff(line int64, sign string) error {
	return fault.Permanentf("copy the file again or, if it is whole, mend that line and end it",
		"line %d: the file looks cut off: %s", line, sign)
}

// signOfCut judges a last row that has no line end. Many whole files end so, but
// as a mere dead letter a cut-off row would have all that came after it deleted.
func (t *table) signOfCut(r *row) string {
	if want := max(t.used, t.usualWidth); r.width < want && r.width != len(t.names) {
		return fmt.Sprintf("the last row has %d of %d fields", r.width, want)
	}
	if c, _ := utf8.DecodeLastRuneInString(r.raw); c == utf8.RuneError {
		return "it ends within a character"
	}
	i := r.width - 1
	if i >= len(t.columns) || r.cells[i].quoted {
		return ""
	}
	last, c := r.cells[i].text, &t.columns[i]
	whole := true
	switch {
	case i == t.geometry.Text:
		whole = t.hasReadableGeometry(r) && (strings.HasSuffix(strings.TrimSpace(last), ")") || !strings.Contains(last, "("))
	case c.Coordinate:
		whole = t.hasReadableGeometry(r)
	case c.Known != "" && c.Known != record.Text:
		whole = c.Field(last).Type != record.Text
	}
	if !whole {
		return fmt.Sprintf("it ends with %.40q in the column %q", last, c.Name)
	}
	return ""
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
