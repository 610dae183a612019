package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Watch is a table that the source reads, and the way from its rows to the layer's
// keys. With no more than Table, it has the key's columns under the same names.
type Watch struct {
	Table Table `yaml:"table" json:"table"`
	// Key names its columns that hold the layer's key.
	Key []string `yaml:"key" json:"key,omitempty"`
	// Match joins its columns to those of Via, which by default is the first table watched.
	Match map[string]string `yaml:"match" json:"match,omitempty"`
	Via   Table             `yaml:"via"   json:"via,omitzero"`
	// Query selects the layer's keys, given Columns of the old and new rows as the table `changed`.
	Query   string   `yaml:"query"   json:"query,omitempty"`
	Columns []string `yaml:"columns" json:"columns,omitempty"`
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
	for i, w := range s.Watch {
		r.watch(fmt.Sprintf("%s.watch[%d]", at, i), w)
	}
	if s.Capture != CaptureTrigger {
		r.absent(at, "goes only with `capture: trigger`", "watch")
	}
	if s.Capture != CaptureWatermark {
		return
	}
	r.required(at+".updated_at", s.UpdatedAt)
	if s.Lookback != nil {
		within(r, at+".lookback", *s.Lookback, 0, 52*week)
	}
}

func (r *reader) watch(at string, w Watch) {
	r.required(at+".table", w.Table.Name)
	r.columns(at+".key", w.Key)
	r.columns(at+".match", slices.Sorted(maps.Keys(w.Match)))
	r.columns(at+".columns", w.Columns)
	switch {
	case w.Query != "":
		r.absent(at, "cannot be used together with `query`", "key", "match", "via")
		if len(w.Columns) == 0 {
			r.reportf(at+".columns", "is required, and lists the columns that the query needs of the changed rows")
		}
	case len(w.Match) > 0:
		r.absent(at, "cannot be used together with `match`", "key", "columns", "query")
	default:
		r.absent(at, "needs `match` to pair at least one column", "via", "match")
		r.absent(at, "needs a `query` with SQL in it", "columns", "query")
	}
}
