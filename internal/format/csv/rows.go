package csv

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
)

// eachRow passes on the rows below the header that hold data, with their cells tidied.
func (t *table) eachRow(each func(*row) error) error {
	text, err := t.open()
	if err != nil {
		return err
	}
	defer text.Close()
	if _, err := io.CopyN(io.Discard, text, t.rowsOffset); err != nil {
		return err
	}
	rows := newScanner(text, t.separator, t.rowsLine)
	for {
		r, err := rows.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case r.inQuotes:
			return cutOff(r.line, "a quote is never closed")
		case r.used == 0 || isRemark(r):
			continue
		}
		if repeats, err := t.repeatsHeader(r); err != nil {
			return err
		} else if repeats {
			continue
		}
		t.tidy(r)
		if err := each(r); err != nil {
			return err
		}
	}
}

// isRemark knows a comment, Markdown's fence, and the character that ends a file of DOS.
func isRemark(r *row) bool {
	return r.used == 1 && (strings.HasPrefix(r.raw, "# ") || strings.HasPrefix(r.raw, "```") || r.raw == "#" || r.raw == "\x1a")
}

// repeatsHeader finds the headers of files that were joined, or of pages.
func (t *table) repeatsHeader(r *row) (bool, error) {
	// The geometry's cell rules out nearly every row at once.
	if r.used != t.used || r.used > len(r.cells) || !t.mayBeName(r.cells[t.firstOfGeometry()].text) {
		return false, nil
	}
	inOrder := true
	for i, c := range r.cells[:r.used] {
		name := strings.Trim(cleanName(c.text), `"`) // a byte order mark hides the first quote
		if name != "" && !t.folded[record.Fold(name)] {
			return false, nil
		}
		inOrder = inOrder && strings.EqualFold(name, t.names[i])
	}
	if !inOrder {
		return false, fault.Permanentf("give each part a file of its own", "line %d repeats the header with its columns in another order", r.line)
	}
	return true, nil
}

func (t *table) mayBeName(text string) bool {
	mayBeNumber := text == "" || '+' <= text[0] && text[0] <= '9'
	return !mayBeNumber && len(text) < 200 && t.folded[record.Fold(cleanName(text))]
}

// tidy takes away what is no part of the values.
func (t *table) tidy(r *row) {
	padded := t.padded || len(r.cells) > 1 && !slices.ContainsFunc(r.cells[1:], func(c cell) bool {
		return !c.quoted && !strings.HasPrefix(c.text, " ")
	})
	for i := range r.cells {
		c := &r.cells[i]
		if padded && !c.quoted {
			c.text = strings.TrimSpace(c.text)
		}
		if c.text = unprotect(c.text); slices.Contains(t.nulls, c.text) {
			*c = cell{}
		}
	}
}

// unprotect undoes the two ways to keep a spreadsheet from making 01001 a number.
func unprotect(text string) string {
	switch {
	case len(text) < 2:
	case text[0] == '\'' && strings.Trim(text[1:], "0123456789+-.,:/ ") == "": // and not 's-Hertogenbosch
		return text[1:]
	case text[0] == '=' && text[1] == '"' && len(text) > 2 && strings.IndexByte(text[2:], '"') == len(text)-3:
		return text[2 : len(text)-1]
	}
	return text
}

// misshapen returns why a row's cells cannot be matched with the columns, or "".
func (t *table) misshapen(r *row) string {
	switch {
	case r.strayQuote:
		return "a quoted field has a quote that is neither doubled nor at its end"
	case r.width < t.used || r.used > len(t.names):
	// One row that ends in more empty cells than the others has had its values pushed along.
	case r.width <= len(t.names) || r.width == t.usualWidth || r.width > maxCells:
		return ""
	}
	return fmt.Sprintf("the header has %d fields, and the row has %d", len(t.names), r.width)
}
