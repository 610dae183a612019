package check

import "slices"

// Level says how much a finding matters.
type Level string

const (
	// Error is something that would fail a run.
	Error Level = "error"
	// Warning is something that weakens a guarantee, or costs time or rows.
	Warning Level = "warning"
	// Change is something that the next run would do by itself.
	Change Level = "change"
)

// Finding is one thing to know, with its remedy if it needs one.
type Finding struct {
	Level Level `json:"level"`
	// Pipeline is empty for what concerns them all.
	Pipeline string `json:"pipeline,omitempty"`
	Message  string `json:"message"`
	// SQL has the statements behind a change.
	SQL []string `json:"sql,omitempty"`

	scripted bool // the DBA's script mends it
}

// Report is the outcome of a check.
type Report struct {
	Pipelines []string  `json:"pipelines"`
	Findings  []Finding `json:"findings"`
	// Unreachable is set if a database or a broker did not answer, so that more may be wrong.
	Unreachable bool `json:"unreachable"`

	parts []*part
	// partial is set where a missing right hid something that the script may need.
	partial bool
}

// Count returns the number of findings of a level.
func (r *Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// AfterScript returns the report with only the errors that [Report.Script] does not mend.
func (r *Report) AfterScript() *Report {
	left := *r
	left.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Level != Error || f.scripted })
	if r.partial {
		left.Findings = append(left.Findings, Finding{Level: Error, Message: runAgain})
	}
	return &left
}
