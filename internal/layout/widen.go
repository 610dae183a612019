package layout

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
)

const (
	double      = "double precision"
	timestamp   = "timestamp without time zone"
	timestamptz = "timestamp with time zone"
)

// wider has, for a type, the others that take all its values where no modifier limits them.
var wider = map[string][]string{
	"smallint":          {"integer", "bigint", "numeric", "real", double},
	"integer":           {"bigint", "numeric", double},
	"bigint":            {"numeric"},
	"real":              {double, "numeric"},
	double:              {"numeric"},
	"bpchar":            {"character varying", "text"},
	"character varying": {"text"},
	"text":              {"character varying"},
	"date":              {timestamp, timestamptz},
	timestamp:           {timestamptz},
}

// wholeDigits is how many digits an integer may have.
var wholeDigits = map[string]int{"smallint": 5, "integer": 10, "bigint": 19}

// Holds reports whether a column's type takes every value of another's, as it does if they are the same.
func (l *Layout) Holds(wide, narrow pg.Column) bool {
	if wide.Type == narrow.Type {
		return true
	}
	if strings.HasSuffix(wide.Bare, "[]") && strings.HasSuffix(narrow.Bare, "[]") {
		return l.Holds(element(wide), element(narrow))
	}
	// A file's column of whole numbers has not become another with its first fraction.
	guessed := l.Carried && narrow.Bare == "bigint" && wide.Bare == double
	if wide.Bare != narrow.Bare && !slices.Contains(wider[narrow.Bare], wide.Bare) && !guessed {
		return false
	}
	if wide.IsSpatial() {
		return holdsShapes(wide, narrow)
	}
	size, scale, limited := modifier(wide)
	oldSize, oldScale, oldLimited := modifier(narrow)
	switch {
	case !limited:
		return wide.Bare != "interval" || wide.Type == wide.Bare // it has modifiers in words too
	case narrow.IsInteger():
		return scale >= 0 && size-scale >= wholeDigits[narrow.Bare]
	case narrow.Bare == "date":
		return true
	case wide.Bare == "numeric", wide.IsText(), wide.Bare == "bit varying", strings.HasPrefix(wide.Bare, "time"):
		return oldLimited && scale >= oldScale && size-scale >= oldSize-oldScale
	}
	return false
}

func element(array pg.Column) pg.Column {
	return pg.Column{Type: strings.TrimSuffix(array.Type, "[]"), Bare: strings.TrimSuffix(array.Bare, "[]")}
}

var numbers = regexp.MustCompile(`\((\d+)(?:,(-?\d+))?\)`)

// modifier reads a length, or a precision and a scale.
func modifier(c pg.Column) (size, scale int, limited bool) {
	match := numbers.FindStringSubmatch(c.Type)
	if match == nil {
		return 0, 0, false
	}
	size, _ = strconv.Atoi(match[1])
	scale, _ = strconv.Atoi(match[2])
	return size, scale, true
}

func holdsShapes(wide, narrow pg.Column) bool {
	now, limited := wide.Shape()
	was, wasLimited := narrow.Shape()
	return !limited || wasLimited && now.SRID == was.SRID && now.Dimensions == was.Dimensions &&
		(now.Kind == "Geometry" || now.Kind == "Multi"+was.Kind)
}

// Widening is a column whose type has become one that holds more.
type Widening struct{ Name, From, To string }

// Widenings lists the columns that are read and have been widened in the source.
func (l *Layout) Widenings(current []pg.Column) (widened []Widening) {
	for _, input := range l.Inputs {
		if now, found := pg.Find(current, input.Name); found && now.Type != input.Type && l.Holds(now, input.Column) {
			widened = append(widened, Widening{Name: input.Name, From: input.Type, To: now.Type})
		}
	}
	return widened
}

// widen returns the column of a user's table with a type that holds its field,
// if the source has widened that since the earlier definition.
func (r *resolver) widen(c pg.Column, f Field, earlier *Earlier) pg.Column {
	if earlier == nil || f.Expression != "" || r.Holds(c, f.Column) ||
		!slices.ContainsFunc(earlier.Layout.Widenings(r.source.Columns), func(w Widening) bool { return w.Name == f.From }) {
		return c
	}
	for _, to := range []pg.Column{f.Column, {Type: "numeric", Bare: "numeric"}} {
		if r.Holds(to, c) && r.Holds(to, f.Column) {
			c.Type, c.Bare = to.Type, to.Bare
			break
		}
	}
	return c
}
