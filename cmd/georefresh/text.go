package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// disruptive reports whether a terminal would act on a character instead of showing it.
func disruptive(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable returns text as one line that cannot steer a terminal. All that
// comes from a database or a worker goes through it.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text { // this also replaces bytes that are not UTF-8
		if disruptive(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// printableLines is printable for a message whose line breaks are meant.
func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\n\t", "\n  "), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// oneLine is printable for prose, such as a driver's error, whose line breaks only lay it out.
func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

// clipped cuts text to at most width characters.
func clipped(text string, width int) string {
	if utf8.RuneCountInString(text) <= width {
		return text
	}
	return string([]rune(text)[:max(width-1, 0)]) + "…"
}

// printColumns prints rows of cells, lined up.
func printColumns(w io.Writer, rows [][]string) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // nothing useful can be done when writing to a terminal fails
}

// counted returns such as "1 batch" or "1,200 batches".
func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(n) + " " + many
}

// roughly rounds a duration to what a reader cares about.
func roughly(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
