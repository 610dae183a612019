package record

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Type is a column's type, as PostgreSQL's catalog names it.
type Type string

// The types of fields.
const (
	Text        Type = "text"
	Bigint      Type = "bigint"
	Double      Type = "double precision"
	Numeric     Type = "numeric"
	Boolean     Type = "boolean"
	Date        Type = "date"
	Time        Type = "time without time zone"
	Timestamp   Type = "timestamp without time zone"
	Timestamptz Type = "timestamp with time zone"
	UUID        Type = "uuid"
	JSON        Type = "jsonb"
	Bytes       Type = "bytea"
)

var shortNames = map[Type]string{Time: "time", Timestamp: "timestamp", Timestamptz: "timestamptz"}

// Named returns the type that a configuration calls so.
func Named(name string) Type {
	for t, short := range shortNames {
		if short == name {
			return t
		}
	}
	return Type(name)
}

// Name is what a configuration calls the type.
func (t Type) Name() string {
	if short, has := shortNames[t]; has {
		return short
	}
	return string(t)
}

// In a family, each type reads the text of those before it.
var families = [][]Type{{Bigint, Double, Numeric}, {Date, Timestamp, Timestamptz}}

// Wider returns the narrowest type that reads the values of two, either of which may be "".
func Wider(a, b Type) Type {
	if a == b || b == "" {
		return a
	} else if a == "" {
		return b
	}
	for _, family := range families {
		if i, j := slices.Index(family, a), slices.Index(family, b); i >= 0 && j >= 0 {
			return family[max(i, j)]
		}
	}
	return Text
}

// NumberType returns the narrowest type that holds a number as JSON writes it,
// or "" if the text is no such number.
func NumberType(text string) Type {
	digits, whole, ok := scanNumber(text)
	switch {
	case !ok:
		return ""
	case whole && digits <= 18:
		return Bigint
	case whole:
		if _, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Bigint
		}
		return Numeric
	case digits <= 17: // as many as a program needs to write any double
		if !strings.ContainsAny(text, "eE") && len(text) < 300 || fitsDouble(text) {
			return Double
		}
	}
	if _, exponent, has := strings.Cut(strings.ToLower(text), "e"); len(text) > 10_000 {
		return ""
	} else if n, err := strconv.Atoi(exponent); has && (err != nil || n > 5000 || n < -5000) {
		return "" // beyond even numeric
	}
	return Numeric
}

func fitsDouble(text string) bool {
	f, err := strconv.ParseFloat(text, 64)
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	return err == nil && (f != 0 || strings.Trim(mantissa, "-0.") == "")
}

// scanNumber checks JSON's grammar, and counts the significant digits.
func scanNumber(text string) (digits int, whole, ok bool) {
	run := func(s string) (string, string) {
		n := 0
		for n < len(s) && '0' <= s[n] && s[n] <= '9' {
			n++
		}
		return s[:n], s[n:]
	}
	integer, rest := run(strings.TrimPrefix(text, "-"))
	if integer == "" || integer[0] == '0' && len(integer) > 1 {
		return 0, false, false
	} else if rest == "" {
		return len(integer), true, true
	}
	var fraction string
	if rest[0] == '.' {
		if fraction, rest = run(rest[1:]); fraction == "" {
			return 0, false, false
		}
	}
	if rest != "" && (rest[0] == 'e' || rest[0] == 'E') {
		if rest = rest[1:]; rest != "" && (rest[0] == '+' || rest[0] == '-') {
			rest = rest[1:]
		}
		var exponent string
		if exponent, rest = run(rest); exponent == "" {
			return 0, false, false
		}
	}
	fraction = strings.TrimRight(fraction, "0")
	if integer == "0" {
		return len(strings.TrimLeft(fraction, "0")), false, rest == ""
	}
	return len(integer) + len(fraction), false, rest == ""
}

// StringType returns the type of a string in a format that has none for times:
// a date or a timestamp where it is one in ISO 8601, and otherwise Text.
func StringType(text string) Type {
	if _, t := parseTime(text); t != "" {
		return t
	}
	return Text
}

var timeLayouts = []struct {
	layout string
	gives  Type
}{
	{"2006-01-02T15:04:05Z07:00", Timestamptz},
	{"2006-01-02T15:04:05", Timestamp},
	{"2006-01-02T15:04:05Z07", Timestamptz},
	{"2006-01-02T15:04:05Z0700", Timestamptz},
	{"2006-01-02T15:04Z07:00", Timestamptz},
	{"2006-01-02T15:04", Timestamp},
}

// parseTime reads ISO 8601, as UTC where it has no zone. The type is "" for any other text.
func parseTime(text string) (time.Time, Type) {
	if len(text) < 10 || len(text) > 40 || text[4] != '-' || text[7] != '-' || strings.HasPrefix(text, "0000") || strings.Contains(text, ",") {
		return time.Time{}, ""
	}
	if len(text) == 10 {
		if t, err := time.Parse(time.DateOnly, text); err == nil {
			return t, Date
		}
		return time.Time{}, ""
	}
	if text[10] == ' ' {
		text = text[:10] + "T" + text[11:]
	}
	for _, l := range timeLayouts {
		if t, err := time.Parse(l.layout, text); err == nil {
			if _, offset := t.Zone(); max(offset, -offset) < 16*3600 { // PostgreSQL's limit
				return t, l.gives
			}
		}
	}
	return time.Time{}, ""
}
