package main

import (
	"fmt"
	"strings"
)

// markdown is the part of docs/performance.md that has the figures.
func (r report) markdown() string {
	var page strings.Builder
	row := func(cells ...string) { fmt.Fprintf(&page, "| %s |\n", strings.Join(cells, " | ")) }
	header := func(cells ...string) { row(cells...); fmt.Fprintf(&page, "%s|\n", strings.Repeat("|---", len(cells))) }

	fmt.Fprintf(&page, "%s; %s.\n\n![georefresh beside the alternatives](performance.svg)\n\n", r.Machine.Hardware, r.Machine.Versions)
	header("measure", "reach", "result", "")
	for _, cells := range r.reaches() {
		row(cells...)
	}

	var notes []string
	page.WriteString("\n")
	header("measure", "contender", "median", "range", "ours ÷ it", "worker's peak")
	for _, o := range r.Outcomes {
		peak := ""
		if o.WorkerPeakBytes > 0 {
			peak = megabytes(o.WorkerPeakBytes)
		}
		for _, found := range o.Results {
			title := found.Title
			for _, s := range found.Series {
				middle, spread, ratio := found.cells(s)
				row(title, s.Name, middle, spread, ratio, peak)
				title, peak = "", ""
			}
			if len(found.Notes) > 0 {
				notes = append(notes, fmt.Sprintf("\n- *%s:* %s", found.Title, strings.Join(found.Notes, "\n  ")))
			}
		}
		if o.LeftOut != "" {
			notes = append(notes, fmt.Sprintf("\n- `%s` was left out, since %s.", o.Measure, o.LeftOut))
		}
	}
	if notes != nil {
		page.WriteString(strings.Join(notes, "") + "\n")
	}
	return page.String()
}
