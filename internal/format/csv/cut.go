package csv

import (
	"fmt"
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
