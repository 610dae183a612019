package inbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/secret"
)

// entry is a record with its values in the order of the columns.
type entry struct {
	place    record.Place
	values   []*string
	geometry string
	gone     bool
	// kept lists the columns whose stored values stay, and lacking those that a whole row should have had.
	kept, lacking []int
	keepsGeometry bool
	version       string
	problem, raw  string

	key     string
	keyless bool
}

func (e *entry) refuse(format string, args ...any) {
	if e.problem == "" {
		e.problem = fmt.Sprintf(format, args...)
	}
}

func (e *entry) value(at int) *string {
	if 0 <= at && at < len(e.values) {
		return e.values[at]
	}
	return nil
}

func (e *entry) set(at int, value *string) {
	if at >= len(e.values) {
		e.values = append(e.values, make([]*string, at+1-len(e.values))...)
	}
	e.values[at] = value
}

// tally is what a delivery has shown of one column.
type tally struct {
	// fixed is set where something depends on the column's type. Any other column's follows its values.
	fixed                    bool
	present, values, misfits int64
	misfit                   string // the first, with its place
	last                     int64  // the record that last had it
}

// typist sorts records' fields into a shape's columns, and lets the shape grow with them.
type typist struct {
	matcher
	settings *config.Pipeline
	tallies  []tally
	// rows counts the records that should have all columns. whole is set if they say so themselves.
	rows, records int64
	whole         bool

	ids    map[string]bool
	fields []record.Field
	places []int
}

func newTypist(s *shape, settings *config.Pipeline, read func(name string) bool) *typist {
	t := &typist{matcher: matcher{s, map[string]int{}}, settings: settings, ids: map[string]bool{}, tallies: make([]tally, len(s.Columns))}
	where := strings.ToLower(settings.Source.Where)
	for at, c := range s.Columns {
		t.tallies[at].fixed = c.Declared != "" || slices.Contains(s.Key, at) || read(c.Name) ||
			c.Type != "" && strings.Contains(where, strings.ToLower(c.Name))
	}
	return t
}

func (t *typist) enter(r record.Record) *entry {
	e := &entry{place: r.Place, geometry: r.Geometry, gone: r.Delete && r.Problem == "", keepsGeometry: r.KeepGeometry, problem: r.Problem}
	fields := t.withID(r)
	if (r.Delete || r.Problem != "") && len(t.Key) > 0 { // they say nothing about the columns
		fields = slices.DeleteFunc(slices.Clone(fields), func(f record.Field) bool { return t.find(f.Name) < 0 })
	}
	var problem string
	t.places, problem = t.match(fields, t.places[:0])
	e.problem = cmp.Or(e.problem, problem)
	t.tallies = append(t.tallies, make([]tally, len(t.Columns)-len(t.tallies))...)
	e.values = make([]*string, len(t.Columns))

	t.records++
	counts := !r.Delete && r.Problem == ""
	texts := make([]string, len(fields))
	for i, f := range fields {
		at := t.places[i]
		if at < 0 {
			continue
		}
		if t.tallies[at].last = t.records; counts {
			t.tallies[at].present++
		}
		if f.Keep {
			e.kept = append(e.kept, at)
		} else if f = t.fit(e, at, f, counts); !f.Null {
			texts[i], e.values[at] = f.Text, &texts[i]
		}
	}
	if counts {
		t.rows, t.whole = t.rows+1, t.whole || r.Whole
		for at := 0; r.Whole && at < len(t.Columns); at++ {
			if t.tallies[at].last != t.records && !t.Columns[at].Lost {
				e.lacking = append(e.lacking, at)
			}
		}
	}
	if !storable(e.geometry) {
		e.refuse("the geometry is not text")
		e.geometry = ""
	}
	if r.Version.Text != "" {
		e.version = record.Rank(r.Version)
	}
	if e.problem != "" || slices.ContainsFunc(t.Key, func(at int) bool { return e.values[at] == nil }) {
		e.raw = secret.Scrub(clean(cut(string(r.Raw), record.MaxRaw))) // it may be a server's complaint about a token
	}
	return e
}

// fit returns a field as its column takes it. One that does not fit stays as it is, for the dead letter to show.
func (t *typist) fit(e *entry, at int, f record.Field, counts bool) record.Field {
	c, seen := t.Columns[at], &t.tallies[at]
	if f.Null {
		if c.Type == "" && !seen.fixed {
			c.Type = f.Type
		}
		return f
	}
	isKey := slices.Contains(t.Key, at)
	if !storable(f.Text) {
		e.refuse("the value of %q has a NUL character, or is not UTF-8", c.Name)
		f.Text = clean(f.Text)
		return f
	}
	if !seen.fixed {
		if counts {
			seen.values++
			t.widen(c, f)
		}
		return f
	}
	fitted, fits := record.Fit(f, c.typ())
	if counts {
		seen.values++
	}
	if fits && (fitted.Type == c.typ() || !isKey) {
		if counts && !fitted.Null {
			t.widen(c, fitted)
		}
		return fitted
	}
	if counts {
		if seen.misfits++; seen.misfit == "" {
			seen.misfit = fmt.Sprintf("%q (%s)", cut(f.Text, 80), e.place)
		}
	}
	if !e.gone || isKey {
		e.refuse("%s", c.misfit(f.Text))
	}
	e.keyless = e.keyless || isKey
	return f
}

func (t *typist) widen(c *column, f record.Field) {
	c.Long = c.Long || f.Type == record.Bigint && len(f.Text) > 15
	wider := record.Wider(c.Type, f.Type)
	if wider == record.Double && c.Long {
		wider = record.Numeric
	}
	c.Type = wider
}

// withID returns a record's fields, led by its own identifier if that is wanted.
func (t *typist) withID(r record.Record) []record.Field {
	if r.ID.Name == "" || r.ID.Null || !t.wantsID(r.ID.Name) {
		return r.Fields
	}
	t.fields = append(t.fields[:0], r.ID)
	for _, f := range r.Fields {
		if strings.EqualFold(f.Name, r.ID.Name) {
			if f.Null || f.Text == r.ID.Text {
				continue
			}
			f.Name = "properties_" + f.Name
		}
		t.fields = append(t.fields, f)
	}
	return t.fields
}

func (t *typist) wantsID(name string) bool {
	wanted, asked := t.ids[name]
	if s := t.settings.Source; !asked {
		wanted = name == defaultKey && len(s.Key) == 0 && s.KeyBy == "" ||
			slices.ContainsFunc(mentioned(t.settings), func(m string) bool { return strings.EqualFold(m, name) })
		t.ids[name] = wanted
	}
	return wanted
}
