package config

// Watch is a table under a view or a query.
type Watch struct {
	Table Table `yaml:"table" json:"table"`
}

// relation checks a source that is a table, a view or a query.
func (r *reader) relation(at string, s Source) {
	r.oneOf(at+".capture", s.Capture, CaptureTrigger, CaptureWatermark, CaptureLogical, CaptureSnapshot)
	if s.Capture != CaptureWatermark {
		return
	}
	r.required(at+".updated_at", s.UpdatedAt)
	if s.Lookback != nil {
		within(r, at+".lookback", *s.Lookback, 0, 52*week)
	}
}
