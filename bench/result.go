package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
)

// maxWorkerBytes is the reach for a worker's memory, in every measure.
const maxWorkerBytes = 256e6

// outcome is all that one measure has found.
type outcome struct {
	Measure string    `json:"measure"`
	Results []*result `json:"results,omitempty"`
	// WorkerPeakBytes is the most resident memory that any of its workers has had, or 0 if that is unknown.
	WorkerPeakBytes int64 `json:"worker_peak_bytes,omitempty"`
	// Seconds is how long it took, with its set-up.
	Seconds float64 `json:"seconds"`
	LeftOut string  `json:"left_out,omitempty"`
	Error   string  `json:"error,omitempty"`
}

// result compares contenders in one unit.
type result struct {
	Title   string   `json:"title"`
	Unit    unit     `json:"unit"`
	Series  []series `json:"series"`
	Reaches []reach  `json:"reaches,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// series is one contender's samples.
type series struct {
	Name    string    `json:"name"`
	Samples []float64 `json:"samples"`
}

// reach is a figure that we aim for.
type reach struct {
	Goal string `json:"goal"`
	Got  string `json:"got"`
	Met  bool   `json:"met"`
}

// unit is what samples count. Any other than these is written after the number, as in "tiles/s".
type unit string

const (
	seconds unit = "s"
	count   unit = ""
)

func (r *result) add(name string, samples ...float64) {
	i := slices.IndexFunc(r.Series, func(s series) bool { return s.Name == name })
	if i < 0 {
		i, r.Series = len(r.Series), append(r.Series, series{Name: name})
	}
	r.Series[i].Samples = append(r.Series[i].Samples, samples...)
}

// median is NaN for a contender that has no samples, so that no reach on it is met.
func (r *result) median(name string) float64 {
	for _, s := range r.Series {
		if s.Name == name {
			return median(s.Samples)
		}
	}
	return math.NaN()
}

func (r *result) reach(goal, got string, met bool) {
	r.Reaches = append(r.Reaches, reach{Goal: goal, Got: got, Met: met})
}

// atMost is the reach that our median is at most so many times another's.
func (r *result) atMost(factor float64, other string) {
	ratio := r.median(ours) / r.median(other)
	r.reach(fmt.Sprintf("at most %g × %s", factor, other), times(ratio), ratio <= factor)
}

// aheadOf is the reach that our median is below another's.
func (r *result) aheadOf(other string) {
	ratio := r.median(ours) / r.median(other)
	r.reach("ahead of "+other, times(ratio), ratio < 1)
}

func (r *result) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func median(samples []float64) float64 {
	if len(samples) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (u unit) format(v float64) string {
	switch {
	case u == seconds && v < 0.9995:
		return figure(v*1000) + " ms"
	case u == count:
		return humanize.CommafWithDigits(v, 1)
	}
	return figure(v) + " " + string(u)
}

func times(ratio float64) string { return figure(ratio) + " ×" }

// figure gives about three digits, which is as many as a benchmark can stand by.
func figure(v float64) string {
	switch size := math.Abs(v); {
	case size >= 99.95:
		return humanize.Commaf(math.Round(v))
	case size >= 9.995:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

// number writes a count with commas.
func number(n int) string { return humanize.Comma(int64(n)) }
