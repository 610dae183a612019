package spelling

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/georefresh/georefresh/internal/record"
)

// Number returns a value as JSON would write it, whatever the column's type.
func (c *Column) Number(text string) (string, bool) {
	v := c.readNumber(strings.TrimSpace(text))
	return v.text, v.kind != ""
}

func (c *Column) readNumber(text string) value {
	if v := plainNumber(text); v.kind != "" {
		return v
	}
	var v value
	text, negative := v.cutSign(ascii(text))
	text, exponent := cutExponent(text)
	whole, fraction, ok := v.cutFraction(text, exponent == "" && !c.Degrees, c.Decimal)
	if !ok {
		return value{}
	}
	if c.Coordinate && len(whole) > 1 { // elsewhere, leading zeros make a code
		whole = strings.TrimLeft(whole[:len(whole)-1], "0") + whole[len(whole)-1:]
	}
	if whole, ok = v.ungroup(whole); !ok || whole == "" && fraction == "" {
		return value{}
	}
	if fraction != "" {
		fraction = "." + fraction
	} else if exponent != "" && !strings.ContainsAny(exponent, "+-") {
		v.grade = loose
	}
	if whole == "" {
		whole = "0"
	}
	if v.text = whole + fraction + exponent; negative {
		v.text = "-" + v.text
	}
	v.kind = record.NumberType(v.text)
	return v
}

// plainNumber is the short way for nearly all values: a few digits, and perhaps
// a decimal point that can be nothing else.
func plainNumber(text string) value {
	const short = 18
	whole, rest := cutDigits(strings.TrimPrefix(text, "-"))
	switch {
	case len(text) > short || whole == "" || whole[0] == '0' && len(whole) > 1:
	case rest == "":
		return value{text: text, kind: record.Bigint}
	case rest[0] == '.' && allDigits(rest[1:]) && !mayBeThousands(whole, rest[1:]):
		return value{text: text, kind: record.Double, proves: Point}
	}
	return value{}
}

func mayBeThousands(before, after string) bool {
	return len(after) == 3 && len(before) >= 1 && len(before) <= 3 && before[0] != '0'
}

// cutSign knows the minus signs of accountants too.
func (v *value) cutSign(text string) (rest string, negative bool) {
	last := len(text) - 1
	switch {
	case last < 1:
	case text[0] == '-':
		return text[1:], true
	case text[0] == '+':
		if !strings.ContainsAny(text, ".,") {
			v.grade = loose // a telephone's number
		}
		return text[1:], false
	case text[0] == '(' && text[last] == ')':
		v.grade = rare
		return text[1:last], true
	case text[last] == '-':
		v.grade = rare
		return text[:last], true
	}
	return text, false
}

func cutExponent(text string) (mantissa, exponent string) {
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// cutFraction splits a number at its decimal mark, and notes what that proves.
func (v *value) cutFraction(text string, mayGroup bool, decimal Convention) (whole, fraction string, ok bool) {
	i := strings.LastIndexAny(text, ".,")
	if i < 0 {
		return text, "", true
	}
	mark, other := Point, Comma
	if text[i] == ',' {
		mark, other = Comma, Point
	}
	whole, fraction = text[:i], text[i+1:]
	switch {
	case !allDigits(fraction):
		return "", "", false
	case strings.IndexByte(whole, text[i]) >= 0:
		v.proves = other
		return text, "", true
	case !mayGroup || !mayBeThousands(whole, fraction):
		v.proves = mark
	case decimal == other:
		return text, "", true
	case decimal == "":
		if v.open = true; mark == Point {
			v.leans = Point
		}
		return text, "", true
	}
	return whole, fraction, true
}

// ungroup takes the marks out of 1,234,567 and of India's 12,34,567.
func (v *value) ungroup(whole string) (string, bool) {
	first, rest := cutDigits(whole)
	if rest == "" {
		return whole, true
	}
	mark := rest[:1]
	if !strings.ContainsAny(mark, ".,' ") || first == "" || len(first) > 3 {
		return "", false
	}
	if mark == " " && v.proves == "" {
		v.grade = max(v.grade, rare)
	}
	for group := range strings.SplitSeq(rest[1:], mark) {
		rest = rest[1+len(group):]
		if indian := mark == "," && len(group) == 2 && len(first) <= 2 && rest != ""; !allDigits(group) || len(group) != 3 && !indian {
			return "", false
		}
	}
	return strings.ReplaceAll(whole, mark, ""), true
}

// wholeNumber writes 12.0 and 1.2E+03 as integers. It leaves 1.23457E+11, which
// is what a spreadsheet makes of a long one, with the last digits lost.
func wholeNumber(text string) (string, bool) {
	const rounded = 11
	mantissa, exponent := cutExponent(text)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if exponent != "" {
		shift, err := strconv.Atoi(exponent[1:])
		if err != nil || shift < 0 || shift >= rounded && shift > len(fraction) {
			return "", false
		}
		fraction += strings.Repeat("0", shift)
		whole, fraction = whole+fraction[:shift], fraction[shift:]
	}
	return whole, strings.Trim(fraction, "0") == "" && record.NumberType(whole) == record.Bigint
}

// ascii replaces the typographic and full-width forms of what numbers are made of.
func ascii(text string) string {
	if utf8.RuneCountInString(text) == len(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
		case r == '−' || r == '–':
			return '-'
		case r == '\u00a0' || r == '\u202f' || r == '\u2009':
			return ' '
		case r == '’':
			return '\''
		case '！' <= r && r <= '～':
			return r - '！' + '!'
		}
		return r
	}, text)
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}

func allDigits(text string) bool {
	digits, rest := cutDigits(text)
	return digits != "" && rest == ""
}
