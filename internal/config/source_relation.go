package config

import "strings"

// Watch is a table under a view or a query.
type Watch struct {
	Table Table `yaml:"table" json:"table"`
}

// relation checks a source that is a table, a view or a query.
func (r *reader) relation(at string, s Source) {
	r.oneOf(at+".capture", s.Capture, CaptureTrigger, CaptureWatermark, CaptureLogical, CaptureSnapshot)
	if r.lines[at+".query"] != 0 {
		r.required(at+".query", strings.TrimSpace(s.Query))
		if len(s.Key) == 0 {
			r.reportf(at+".key", "is required, since a query has no key of its own")
		}
	}
	within(r, at+".scan_every", s.ScanEvery, 0, week)
	if s.Capture != CaptureWatermark {
		return
	}
	r.required(at+".updated_at", s.UpdatedAt)
	if s.Lookback != nil {
		within(r, at+".lookback", *s.Lookback, 0, 52*week)
	}
}
