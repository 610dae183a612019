package inbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/record"
)

// respell gives a column the letter case of a name.
func (s *shape) respell(name string) {
	if at := s.find(name); at >= 0 && strings.EqualFold(s.Columns[at].Name, name) && !slices.Contains(reserved, name) {
		s.Columns[at].Name = name
	}
}

// retype gives a column another type. Its stored values stay as they are, since the edit may yet be undone.
func (s *shape) retype(at int, t record.Type) {
	c := s.Columns[at]
	if c.Type == t {
		return
	}
	s.retyped = s.retyped || slices.Contains(s.Key, at)
	if s.find(s.Version) == at { // a number and the time that it stands for do not compare
		s.Version = ""
	}
	c.Type, c.Edited = t, c.Edited || c.Type != "" && len(s.Key) > 0
}

// restore takes back what an edit has left in the shape. A definition's first
// deliveries are taken before the target is altered for it, which may fail.
func (s *shape) restore(l *layout.Layout, settings *config.Pipeline) {
	if l == nil || l.Provisional {
		return
	}
	declared := slices.Collect(maps.Keys(settings.Source.Columns))
	for _, input := range l.Inputs {
		at := s.find(input.Name)
		if at < 0 || input.Name == record.GeometryColumn {
			continue
		}
		c := s.Columns[at]
		was := *c
		s.respell(input.Name)
		if c.Declared != "" && !slices.ContainsFunc(declared, func(name string) bool { return s.find(name) == at }) {
			s.retype(at, record.Type(input.Type))
			c.Declared = ""
		}
		s.restored = s.restored || *c != was
	}
}

// refit returns a stored value as its column takes it now, or false if it does not fit.
func (c *column) refit(value string) (record.Field, bool) {
	f := record.Field{Text: value, Type: record.Text}
	if c.Type == record.JSON && json.Valid([]byte(value)) ||
		(c.Type == record.Double || c.Type == record.Numeric) && slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, value) {
		f.Type = c.Type
	}
	f, fits := record.Fit(f, c.typ())
	return f, fits && f.Type == c.typ()
}

// misfit is the reason for a dead letter whose value is not of the column's type.
func (c *column) misfit(value string) string {
	return fmt.Sprintf("the value %q of %q is not of its type, %s", cut(value, 80), c.Name, c.typ().Name())
}
