package inbox

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
)

// reserved are the names that no table can give a column, and the geometry's.
var reserved = []string{"xmin", "xmax", "cmin", "cmax", "ctid", "tableoid", record.GeometryColumn}

// add makes a column for a field, under the nearest name that is free and that PostgreSQL takes.
func (s *shape) add(field string) int {
	field = clean(field)
	base := cmp.Or(strings.TrimSpace(field), "unnamed")
	if slices.Contains(reserved, base) {
		base += "_"
	} else if strings.HasPrefix(base, "georefresh_") {
		base = "_" + base
	}
	name := cut(base, config.MaxName)
	for n := 2; slices.ContainsFunc(s.Columns, func(c *column) bool { return c.Name == name }); n++ {
		name = fmt.Sprintf("%s_%d", cut(base, config.MaxName-5), n)
	}
	s.Columns = append(s.Columns, &column{Name: name, Field: field})
	return len(s.Columns) - 1
}

// maxFieldName is far above any real name, and keeps a stray message from filling the shape.
const maxFieldName = 1000

// matcher finds the column for each of a record's fields.
type matcher struct {
	*shape
	bySpelling map[string]int
}

// match returns each field's column, and makes those that are new. Letter case
// does not count, except between two fields of one record.
func (m *matcher) match(fields []record.Field, places []int) (_ []int, problem string) {
	var fresh []int
	for i, f := range fields {
		at, met := m.bySpelling[f.Name]
		if !met {
			if at = m.spelt(f.Name); at < 0 {
				at = m.find(clean(f.Name))
			}
			if at >= 0 && len(m.bySpelling) < 10*record.MaxColumns {
				m.bySpelling[f.Name] = at
			}
		}
		if places = append(places, at); at < 0 {
			fresh = append(fresh, i)
		}
	}
	for _, i := range m.rivals(fields, places) {
		fresh, places[i] = append(fresh, i), -1
	}
	if len(m.Columns)+len(fresh) > record.MaxColumns {
		return places, fmt.Sprintf("its fields would give the source over %d columns", record.MaxColumns)
	}
	for _, i := range fresh {
		if name := fields[i].Name; len(name) > maxFieldName {
			problem = fmt.Sprintf("a field's name has over %d bytes", maxFieldName)
		} else if m.spelt(name) >= 0 {
			problem = fmt.Sprintf("it has the field %q twice", name)
		} else {
			places[i] = m.add(name)
			m.bySpelling[name] = places[i]
		}
	}
	return places, problem
}

func (m *matcher) spelt(name string) int {
	name = clean(name)
	return slices.IndexFunc(m.Columns, func(c *column) bool { return c.Field == name })
}

// rivals returns the fields whose column another field has a better claim to.
func (m *matcher) rivals(fields []record.Field, places []int) (losers []int) {
	if slices.IsSorted(places) && !hasRepeats(places) { // as nearly all records are
		return nil
	}
	holder := make(map[int]int, len(places))
	for i, at := range places {
		switch first, taken := holder[at]; {
		case at < 0:
		case !taken:
			holder[at] = i
		case m.Columns[at].Field == fields[i].Name:
			holder[at], losers = i, append(losers, first)
		default:
			losers = append(losers, i)
		}
	}
	return losers
}

func hasRepeats(sorted []int) bool {
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return true
		}
	}
	return false
}

// sqlWord matches a string, a quoted name or a plain one.
var sqlWord = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"|[\pL_][\pL\pN_$]*`)

// names reports whether some SQL has a column's name, outside its strings.
func names(sql, column string) bool {
	return slices.ContainsFunc(sqlWord.FindAllString(sql, -1), func(word string) bool {
		return strings.EqualFold(word, column) || word == pg.Name(column)
	})
}

// storable reports whether PostgreSQL takes the text.
func storable(text string) bool { return strings.IndexByte(text, 0) < 0 && utf8.ValidString(text) }

// clean replaces what PostgreSQL would refuse in a text.
func clean(text string) string {
	if storable(text) {
		return text
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// cut shortens a text to so many bytes, between two characters.
func cut(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	for bytes > 0 && !utf8.RuneStart(text[bytes]) {
		bytes--
	}
	return text[:bytes]
}
