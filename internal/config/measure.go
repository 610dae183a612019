package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The aggregates that a rollup can keep.
const (
	Count = "count"
	Sum   = "sum"
	Avg   = "avg"
	Min   = "min"
	Max   = "max"
)

// Measure is one call of an aggregate. Argument is "*" in count(*), and Filter may be empty.
type Measure struct{ Function, Argument, Filter string }

var (
	callStart   = regexp.MustCompile(`^\s*(\w+)\s*\(`)
	filterStart = regexp.MustCompile(`(?i)^\s*filter\s*\(\s*where\b`)
	distinct    = regexp.MustCompile(`(?i)^distinct\b`)
	blank       = regexp.MustCompile(`^(?:\s|--.*)*$`)
	// brackets also finds the strings, names and comments whose brackets do not count.
	brackets = regexp.MustCompile(`\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|--.*|(?s:/\*.*?\*/|\$\$.*?\$\$)|[()]`)

	errNoCall = errors.New("must be one call of count, sum, avg, min or max, such as sum(price * amount); compute anything more in a view of the rollup")
)

// ParseMeasure takes a measure's SQL apart.
func ParseMeasure(sql string) (m Measure, err error) {
	start := callStart.FindStringSubmatch(sql)
	if start == nil {
		return m, errNoCall
	}
	m.Function = strings.ToLower(start[1])
	if !slices.Contains([]string{Count, Sum, Avg, Min, Max}, m.Function) {
		return m, fmt.Errorf("%s cannot be kept from the changes alone: a measure %w", start[1], errNoCall)
	}
	m.Argument, sql = untilClosed(sql[len(start[0]):])
	if filter := filterStart.FindString(sql); filter != "" {
		if m.Filter, sql = untilClosed(sql[len(filter):]); m.Filter == "" {
			return m, errNoCall
		}
	}
	switch {
	case m.Argument == "", !blank.MatchString(sql), m.Argument == "*" && m.Function != Count:
		return m, errNoCall
	case distinct.MatchString(m.Argument):
		return m, errors.New("DISTINCT cannot be kept from the changes alone; group by that value too, and count the rollup's rows")
	}
	return m, nil
}

// untilClosed cuts SQL at the bracket that closes one before it. Without such a bracket, both parts are empty.
func untilClosed(sql string) (inside, rest string) {
	depth := 1
	for _, at := range brackets.FindAllStringIndex(sql, -1) {
		switch sql[at[0]] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return strings.TrimSpace(sql[:at[0]]), sql[at[1]:]
			}
		}
	}
	return "", ""
}
