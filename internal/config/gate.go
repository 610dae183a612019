package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The types of gate.
const (
	GateDeletes     = "deletes"
	GateDeadLetters = "dead_letters"
	GateSum         = "sum"
	GateNulls       = "nulls"
	GateExtent      = "extent"
	GateOverlaps    = "overlaps"
	GateSQL         = "sql"
)

// What a gate does with a batch that fails it.
const (
	GateHold = "hold"
	GateWarn = "warn"
)

const maxGates = 100

// Gate is one test that a batch must pass before it commits. gateKeys says which keys each type has.
type Gate struct {
	Type   string `yaml:"type"`
	Name   string `yaml:"name"`
	Action string `yaml:"action"`

	Column string  `yaml:"column"`
	Share  float64 `yaml:"share"`
	// MinRows is the fewest rows that a share is taken of.
	MinRows int64 `yaml:"min_rows"`
	// Tolerance is what passes in any case: a change in a sum, or square metres of overlap.
	Tolerance float64 `yaml:"tolerance"`
	BBox      Box     `yaml:"bbox"`

	Query   string        `yaml:"query"`
	Timeout time.Duration `yaml:"timeout"`
}

var gateTypes = []string{GateDeletes, GateDeadLetters, GateSum, GateNulls, GateExtent, GateOverlaps, GateSQL}

var gateKeys = map[string]struct{ required, optional string }{
	GateDeletes:     {"share", "min_rows"},
	GateDeadLetters: {"share", "min_rows"},
	GateSum:         {"column share", "min_rows tolerance"},
	GateNulls:       {"column share", "min_rows"},
	GateExtent:      {"bbox", ""},
	GateOverlaps:    {"", "tolerance"},
	GateSQL:         {"query", "timeout"},
}

// Holds reports whether the gate stops a batch, and does not just warn of it.
func (g Gate) Holds() bool { return g.Action == GateHold }

// HoldsDeletes reports whether the hold or a gate would stop the delete of so many of a layer's rows.
func (p *Pipeline) HoldsDeletes(deletes, rows int64) bool {
	if p.Target.Appends() { // it carries out none
		return false
	}
	return p.Hold.Exceeds(deletes, rows) || slices.ContainsFunc(p.Gates, func(g Gate) bool {
		return g.Type == GateDeletes && g.Holds() && Hold{Share: g.Share, MinRows: g.MinRows}.Exceeds(deletes, rows)
	})
}

func (p *Pipeline) deriveGates() {
	seen := map[string]int{}
	for i := range p.Gates {
		g := &p.Gates[i]
		if g.Name == "" {
			g.Name = strings.TrimSuffix(g.Type+":"+g.Column, ":")
			if seen[g.Name]++; seen[g.Name] > 1 {
				g.Name += fmt.Sprintf("-%d", seen[g.Name])
			}
		}
		g.Action = cmp.Or(g.Action, GateHold)
		switch g.Type {
		case GateDeadLetters: // or else one bad row by itself would be all of its batch
			g.MinRows = cmp.Or(g.MinRows, 10)
		case GateSQL:
			g.Timeout = cmp.Or(g.Timeout, 30*time.Second)
		}
		g.MinRows = cmp.Or(g.MinRows, 1)
	}
}

func (r *reader) gates(at string, gates []Gate) {
	if len(gates) > maxGates {
		r.reportf(at, "may have at most %d entries", maxGates)
		return
	}
	for i, g := range gates {
		at := fmt.Sprintf("%s[%d]", at, i)
		r.gate(at, g)
		if slices.ContainsFunc(gates[:i], func(other Gate) bool { return other.Name == g.Name }) {
			r.reportf(at+".name", "another gate is named %q too", g.Name)
		}
	}
}

func (r *reader) gate(at string, g Gate) {
	kind, known := gateKeys[g.Type]
	if !known {
		r.oneOf(at+".type", g.Type, gateTypes...)
		return
	}
	r.only(at, reflect.TypeFor[Gate](), "a gate of type "+g.Type, "type name action "+kind.required+" "+kind.optional)
	for key := range strings.FieldsSeq(kind.required) {
		if r.lines[at+"."+key] == 0 {
			r.reportf(at+"."+key, "is required")
			return
		}
	}
	if len(g.Name) > 100 || strings.ContainsFunc(g.Name, unicode.IsControl) {
		r.reportf(at+".name", "must be one line of up to 100 bytes")
	}
	r.oneOf(at+".action", g.Action, GateHold, GateWarn)
	within(r, at+".min_rows", g.MinRows, 1, 1e12)
	within(r, at+".tolerance", g.Tolerance, 0, 1e300)

	most := 1.0
	switch g.Type {
	case GateSum:
		most = 1e6 // a sum may well be allowed to double
		fallthrough
	case GateNulls:
		r.columns(at+".column", []string{g.Column})
	case GateExtent:
		box := slices.Clone(g.BBox)
		if len(box) == 4 && box[0] > box[2] { // it spans the antimeridian
			box[0], box[2] = box[2], box[0]
		}
		if box.Check() != nil {
			r.reportf(at+".bbox", "must be west, south, east and north in degrees, with south below north")
		}
	case GateSQL:
		r.required(at+".query", strings.TrimSpace(g.Query))
		within(r, at+".timeout", g.Timeout, time.Millisecond, 10*time.Minute)
	}
	within(r, at+".share", g.Share, 0, most)
}

// only reports each key of a struct that is given, and is not among some.
func (r *reader) only(at string, t reflect.Type, noun, keys string) {
	allowed := strings.Fields(keys)
	for field := range t.Fields() {
		if key := field.Tag.Get("yaml"); !slices.Contains(allowed, key) {
			r.absent(at, "is not a setting of "+noun+", which has "+strings.Join(allowed, ", "), key)
		}
	}
}
