// Package period cuts time into the hours, days, weeks, months or years of a time zone. It is pure.
package period

import (
	"slices"
	"time"
)

// The units. A week begins on Monday.
const (
	Hour  = "hour"
	Day   = "day"
	Week  = "week"
	Month = "month"
	Year  = "year"
)

// Units lists them all.
var Units = []string{Hour, Day, Week, Month, Year}

// Shortest returns a unit's least length, daylight saving aside, or 0 for no unit.
func Shortest(unit string) time.Duration {
	const day = 24 * time.Hour
	return map[string]time.Duration{Hour: time.Hour, Day: day, Week: 7 * day, Month: 28 * day, Year: 365 * day}[unit]
}

// Span is the times from From up to, and without, To.
type Span struct{ From, To time.Time }

// Holds reports whether a time is in the span.
func (s Span) Holds(t time.Time) bool { return !t.Before(s.From) && t.Before(s.To) }

// Calendar is a unit in a time zone.
type Calendar struct {
	Unit string
	Zone *time.Location
}

// Of returns the period that holds a time.
func (c Calendar) Of(t time.Time) Span {
	t = t.In(c.Zone)
	if c.Unit == Hour { // by the time that has passed, since the clock shows one hour twice
		from := t.Add(-time.Duration(t.Minute())*time.Minute - time.Duration(t.Second())*time.Second - time.Duration(t.Nanosecond()))
		return Span{from, from.Add(time.Hour)}
	}
	s := Span{c.start(t, 0), c.start(t, 1)}
	// A clock that is put back across midnight shows a date twice.
	if t.Before(s.From) {
		return Span{c.start(t, -1), s.From}
	} else if !t.Before(s.To) {
		return Span{s.To, c.start(t, 2)}
	}
	return s
}

// start returns the start of the period that comes n after the one with t's date.
func (c Calendar) start(t time.Time, n int) time.Time {
	year, month, day := t.Date()
	switch c.Unit {
	case Day:
		day += n
	case Week:
		day += 7*n - (int(t.Weekday())+6)%7
	case Month:
		month, day = month+time.Month(n), 1
	default:
		year, month, day = year+n, time.January, 1
	}
	start := time.Date(year, month, day, 0, 0, 0, 0, c.Zone)
	if start.Hour() > 12 { // the clock skips this midnight
		_, start = start.ZoneBounds()
	}
	return start
}

// Label names the period that begins at a time, in a form that sorts.
func (c Calendar) Label(from time.Time) string {
	layouts := map[string]string{Hour: "20060102_15", Day: "20060102", Week: "20060102", Month: "200601", Year: "2006"}
	return from.In(c.Zone).Format(layouts[c.Unit])
}

// Cover returns the periods of some times, which are in order, joined into at most so many spans.
// Those that are nearest are joined first.
func (c Calendar) Cover(times []time.Time, most int) []Span {
	var spans []Span
	for _, t := range times {
		if len(spans) == 0 || !spans[len(spans)-1].Holds(t) {
			spans = append(spans, c.Of(t))
		}
	}
	var gaps []time.Duration
	for i := 1; i < len(spans); i++ {
		gaps = append(gaps, spans[i].From.Sub(spans[i-1].To))
	}
	var bridged time.Duration
	if len(gaps) >= most {
		bridged = slices.Sorted(slices.Values(gaps))[len(gaps)-most]
	}
	var joined []Span
	for i, s := range spans {
		if i > 0 && gaps[i-1] <= max(bridged, 0) {
			joined[len(joined)-1].To = s.To
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// Missing returns the spans to add to those that are taken, so that each of some times has one. Both are
// in order. A new span is a period, less what is taken of it, as it may be after a change of the unit.
func (c Calendar) Missing(times []time.Time, taken []Span) []Span {
	var missing []Span
	var before Span // the last that ends before the time
	for _, t := range times {
		if len(missing) > 0 && missing[len(missing)-1].Holds(t) {
			continue
		} else if len(missing) > 0 && missing[len(missing)-1].To.After(before.To) {
			before = missing[len(missing)-1]
		}
		for len(taken) > 0 && !t.Before(taken[0].To) {
			before, taken = taken[0], taken[1:]
		}
		if len(taken) > 0 && taken[0].Holds(t) {
			continue
		}
		s := c.Of(t)
		if before.To.After(s.From) {
			s.From = before.To
		}
		if len(taken) > 0 && taken[0].From.Before(s.To) {
			s.To = taken[0].From
		}
		missing = append(missing, s)
	}
	return missing
}
