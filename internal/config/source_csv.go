package config

import (
	"strings"

	"github.com/georefresh/georefresh/internal/format/charset"
)

// CSV settles what a file of separated values leaves open.
type CSV struct {
	// Separator is one character, or "tab".
	Separator string `yaml:"separator" json:"separator,omitempty"`
	// Header is the number of the header's line.
	Header int `yaml:"header" json:"header,omitempty"`
	// Names take the place of those in the header. Without Header, the file has none.
	Names   []string `yaml:"names"   json:"names,omitempty"`
	Decimal string   `yaml:"decimal" json:"decimal,omitempty"`
	Dates   string   `yaml:"dates"   json:"dates,omitempty"`
	// Nulls are NULL in every column, those of text too.
	Nulls []string `yaml:"nulls" json:"nulls,omitempty"`
}

// MaxHeaderLine is the last line on which the header of a CSV file may be.
const MaxHeaderLine = 1000

// SeparatorByte returns the separator, or 0 if it is left open or is none that a file can have.
func (c CSV) SeparatorByte() byte {
	switch s := c.Separator; {
	case s == "tab" || s == `\t`:
		return '\t'
	case len(s) == 1 && !strings.ContainsAny(s, "\"\r\n"):
		return s[0]
	}
	return 0
}

// csv checks source.csv and source.encoding.
func (r *reader) csv(at string, s Source) {
	if _, known := charset.Lookup(s.Encoding); s.Encoding != "" && !known {
		r.reportf(at+".encoding", "must be an encoding's name or code page, such as utf-8, windows-1252 or 932, not %q", s.Encoding)
	}
	at += ".csv"
	if s.CSV.Separator != "" && s.CSV.SeparatorByte() == 0 {
		r.reportf(at+".separator", "must be tab, or one ASCII character other than a quote, not %q", s.CSV.Separator)
	}
	if r.lines[at+".header"] != 0 {
		within(r, at+".header", s.CSV.Header, 1, MaxHeaderLine)
	}
	r.columns(at+".names", s.CSV.Names)
	if s.CSV.Decimal != "" {
		r.oneOf(at+".decimal", s.CSV.Decimal, "point", "comma")
	}
	if s.CSV.Dates != "" {
		r.oneOf(at+".dates", s.CSV.Dates, "dmy", "mdy", "ymd")
	}
}
