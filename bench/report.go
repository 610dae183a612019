package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// report is a whole run.
type report struct {
	Machine  machine   `json:"machine"`
	Rows     int       `json:"rows"`
	Outcomes []outcome `json:"outcomes"`
}

func (r report) printHeading(w io.Writer) {
	fmt.Fprintf(w, "%s\n%s\n%s\n", r.Machine.Hardware, r.Machine.Versions, r.Machine.Settings)
}

func (o outcome) print(w io.Writer) {
	for _, r := range o.Results {
		fmt.Fprintf(w, "\n%s: %s\n", o.Measure, r.Title)
		table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
		for _, s := range r.Series {
			median, spread, ratio := r.cells(s)
			if ratio != "" {
				ratio = "ours is " + ratio
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", s.Name, median, spread, ratio)
		}
		_ = table.Flush()
		for _, note := range r.Notes {
			fmt.Fprintln(w, " ", note)
		}
	}
	switch {
	case o.LeftOut != "":
		fmt.Fprintf(w, "\n%s: left out, since %s\n", o.Measure, o.LeftOut)
	case o.Error != "":
		fmt.Fprintf(w, "\n%s: FAILED: %s\n", o.Measure, o.Error)
	case o.WorkerPeakBytes > 0:
		fmt.Fprintf(w, "  The worker peaked at %s.\n", megabytes(o.WorkerPeakBytes))
	}
}

// cells gives a series' median, its range, and our median as a multiple of it.
func (r *result) cells(s series) (middle, spread, ratio string) {
	if len(s.Samples) == 0 {
		return "", "", ""
	}
	if len(s.Samples) > 1 {
		spread = fmt.Sprintf("%s to %s in %d", r.Unit.format(slices.Min(s.Samples)), r.Unit.format(slices.Max(s.Samples)), len(s.Samples))
	}
	if own := r.median(ours); s.Name != ours && own > 0 {
		ratio = times(own / median(s.Samples))
	}
	return r.Unit.format(median(s.Samples)), spread, ratio
}

// reaches gives a row for each: what was measured, the goal, the figure, and "met" or "missed".
func (r report) reaches() (rows [][]string) {
	verdict := map[bool]string{true: "met", false: "missed"}
	var hungriest outcome
	for _, o := range r.Outcomes {
		for _, found := range o.Results {
			for _, reach := range found.Reaches {
				rows = append(rows, []string{found.Title, reach.Goal, reach.Got, verdict[reach.Met]})
			}
		}
		if o.WorkerPeakBytes > hungriest.WorkerPeakBytes {
			hungriest = o
		}
	}
	if peak := hungriest.WorkerPeakBytes; peak > 0 {
		rows = append(rows, []string{"the worker's memory, on all of these", "under " + megabytes(maxWorkerBytes),
			megabytes(peak) + ", in " + hungriest.Measure, verdict[peak < maxWorkerBytes]})
	}
	return rows
}

func (r report) printReaches(w io.Writer) {
	fmt.Fprintln(w, "\nReaches")
	if r.Rows != statedRows {
		fmt.Fprintf(w, "  They are stated for %s rows, and this run had %s.\n", number(statedRows), number(r.Rows))
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range r.reaches() {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", row[0], row[1], row[2], row[3])
	}
	_ = table.Flush()
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.0f MB", float64(bytes)/1e6) }
