// Package spelling reads numbers, dates and truth values as people write them,
// and decides from a whole column what a single value leaves open.
package spelling

import (
	"cmp"
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

// A Convention says how to read a value that can be read in several ways.
type Convention string

// The conventions for numbers and for dates, as a configuration names them.
const (
	Point      Convention = "point"
	Comma      Convention = "comma"
	DayFirst   Convention = "dmy"
	MonthFirst Convention = "mdy"
	YearFirst  Convention = "ymd"
)

// A grade says how much a spelling proves about its column's type.
type grade int

const (
	usual grade = iota
	// rare needs a usual one in its column: "555 123 456" may be a telephone's number.
	rare
	// loose needs a column that has the type already: "1E5" may be a code.
	loose
)

// value is one reading of a text. Its kind is "" if there is none.
type value struct {
	text  string
	kind  record.Type
	grade grade
	// proves is the only convention under which the text can be read.
	proves Convention
	// open is set where conventions differ on it, and leans is the one to assume without evidence.
	open  bool
	leans Convention
}

// Column is shown all its values by [Column.Observe]. After [Settle], it reads them.
type Column struct {
	Name string
	// Known is the type that the column has already, or "".
	Known record.Type
	// Decimal and Dates are "" where the values are to show them.
	Decimal, Dates Convention
	// Coordinate marks a column of numbers, however few decimals they have.
	// Degrees says that they are too small to have thousands.
	Coordinate, Degrees bool

	kind         record.Type
	hasUsual     bool // a value of that grade
	hasMarker    bool // of NULL
	hasLong      bool // an integer that a double may not hold
	hasT, hasF   bool
	proven       map[Convention]bool
	open, leaner *sample // the first open value that leans no way, and the first that does
}

type sample struct {
	value
	written string
	line    int64
}

// Observe takes note of a value.
func (c *Column) Observe(text string, line int64) {
	fixed := c.fixed()
	if c.kind == record.Text || fixed != "" && !isNumber(fixed) && !isMoment(fixed) {
		return
	}
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	v := c.read(text, cmp.Or(fixed, c.kind))
	switch {
	case v.kind == "" && IsNull(text):
		c.hasMarker = true
		return
	case fixed == "" && (v.kind == "" || v.grade == loose):
		c.kind = record.Text
		return
	case v.open && v.leans == "" && c.open == nil:
		c.open = &sample{v, text, line}
	case v.open && v.leans != "" && c.leaner == nil:
		c.leaner = &sample{v, text, line}
	case v.proves != "" && !c.proven[v.proves]:
		if c.proven == nil {
			c.proven = map[Convention]bool{}
		}
		c.proven[v.proves] = true
	}
	const doubleDigits = 15
	c.kind = record.Wider(c.kind, v.kind)
	c.hasLong = c.hasLong || v.kind == record.Bigint && len(v.text) > doubleDigits
	c.hasT, c.hasF = c.hasT || text == "t", c.hasF || text == "f"
	c.hasUsual = c.hasUsual || v.grade == usual || c.hasT && c.hasF
}

// fixed returns the type that does not depend on the values, if there is one.
func (c *Column) fixed() record.Type {
	if c.Known == "" && c.Coordinate {
		return record.Double
	}
	return c.Known
}

// Type returns the column's type, or "" if it is new and has no values.
func (c *Column) Type() record.Type {
	switch {
	case c.fixed() != "":
		return c.fixed()
	case !c.hasUsual && (c.kind != "" || c.hasMarker): // NA is Namibia too
		return record.Text
	case c.kind == record.Double && c.hasLong:
		return record.Numeric
	}
	return c.kind
}

// Field reads a value. It has the column's type, or a wider one if it needs that.
// One that fits neither is Text, as it was written.
func (c *Column) Field(text string) record.Field {
	kind, trimmed := c.Type(), text
	if kind != record.Text {
		trimmed = strings.TrimSpace(text)
	}
	if trimmed == "" {
		return record.Field{Name: c.Name, Null: true}
	}
	v := c.read(trimmed, cmp.Or(kind, record.Text))
	switch {
	case v.kind != "":
		if c.Coordinate && v.kind == record.Numeric && len(v.text) < 100 && !strings.ContainsAny(v.text, "eE") {
			v.kind = record.Double // digits beyond a double's are noise here
		}
		v = v.as(kind)
		return record.Field{Name: c.Name, Text: v.text, Type: v.kind}
	case kind != record.Text && IsNull(trimmed):
		return record.Field{Name: c.Name, Null: true}
	}
	return record.Field{Name: c.Name, Text: text, Type: record.Text}
}

// read reads a text as a value of a type's family, or of any if the type is "".
func (c *Column) read(text string, kind record.Type) value {
	switch {
	case kind == record.Text:
		return value{}
	case isNumber(kind):
		return c.readNumber(text)
	case isMoment(kind):
		return readMoment(text, c.Dates)
	case kind == record.Time:
		return readTime(text)
	case kind == record.Boolean:
		return readTruth(text)
	case kind != "":
		return readLiteral(text, kind)
	}
	for _, kind := range []record.Type{record.Double, record.Date, record.Time, record.Boolean} {
		if v := c.read(text, kind); v.kind != "" {
			return v
		}
	}
	return value{}
}

// as gives a value its column's type, where that loses nothing.
func (v value) as(kind record.Type) value {
	switch {
	case v.kind == kind:
	case kind == record.Bigint:
		if whole, is := wholeNumber(v.text); is {
			return value{text: whole, kind: kind}
		}
	case kind == record.Date && v.kind == record.Timestamp:
		if day, is := strings.CutSuffix(v.text, midnight); is {
			return value{text: day, kind: kind}
		}
	case isMoment(kind) && record.Wider(kind, v.kind) == kind:
		if v.kind == record.Date {
			v.text += midnight
		}
		if v.kind = kind; kind == record.Timestamptz {
			v.text += "Z" // whatever the zone of the worker or the database
		}
	default:
		v.kind = record.Wider(kind, v.kind)
	}
	return v
}

func isNumber(t record.Type) bool {
	return t == record.Bigint || t == record.Double || t == record.Numeric
}

func isMoment(t record.Type) bool {
	return t == record.Date || t == record.Timestamp || t == record.Timestamptz
}
