package spelling

import (
	"fmt"
	"maps"

	"github.com/georefresh/georefresh/internal/record"
)

// AmbiguityError is a value that nothing in its file says how to read.
type AmbiguityError struct {
	Column, Value string
	Line          int64
	// Date is set for a date, and not for a number.
	Date bool
}

func (e *AmbiguityError) Error() string {
	doubt := "may have decimals or thousands"
	if e.Date {
		doubt = "may have the day or the month first"
	}
	return fmt.Sprintf("line %d: %.60q in the column %q %s", e.Line, e.Value, e.Column, doubt)
}

// Settle chooses the conventions of a file's columns, each by its own values or
// else by those of the others. Its error is an [*AmbiguityError].
func Settle(columns []*Column) error {
	var file evidence
	for _, c := range columns {
		file.add(c)
	}
	for _, c := range columns {
		open := c.open
		if open == nil {
			open = c.leaner
		}
		switch kind := c.Type(); {
		case open == nil:
		case isNumber(kind):
			if c.Decimal = c.chooseDecimal(file, open.leans); c.Decimal == "" {
				return &AmbiguityError{c.Name, open.written, open.line, false}
			}
			for _, s := range []*sample{c.open, c.leaner} { // they have counted as whole numbers so far
				if s != nil {
					c.kind = record.Wider(c.kind, c.readNumber(s.written).kind)
				}
			}
		case isMoment(kind):
			if c.Dates = c.chooseDates(file, open.leans); c.Dates == "" {
				return &AmbiguityError{c.Name, open.written, open.line, true}
			}
		}
	}
	return nil
}

// evidence is what all the columns prove.
type evidence struct {
	proven map[Convention]bool
	// measures is set if numbers other than coordinates prove something. Coordinates
	// are often pasted in, with their points, whatever the rest of the file uses.
	measures bool
}

func (e *evidence) add(c *Column) {
	if c.Type() == record.Text {
		return
	} else if e.proven == nil {
		e.proven = map[Convention]bool{}
	}
	maps.Copy(e.proven, c.proven)
	e.measures = e.measures || !c.Coordinate && (c.proven[Point] || c.proven[Comma])
}

func (c *Column) chooseDecimal(file evidence, leans Convention) Convention {
	switch {
	case len(c.proven) > 0:
		return only(c.proven, Point, Comma)
	case file.proven[Comma] || file.measures:
		return only(file.proven, Point, Comma)
	case c.Known == record.Bigint:
		return Point
	}
	return leans
}

func (c *Column) chooseDates(file evidence, leans Convention) Convention {
	switch {
	case len(c.proven) > 0:
		return only(c.proven, DayFirst, MonthFirst)
	case leans != "":
		return leans
	}
	return only(file.proven, DayFirst, MonthFirst)
}

// only returns the one of two conventions that is proven, or "" if both or neither are.
func only(proven map[Convention]bool, a, b Convention) Convention {
	switch {
	case proven[a] == proven[b]:
		return ""
	case proven[a]:
		return a
	}
	return b
}
