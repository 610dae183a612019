package inbox

import (
	"context"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
)

const (
	// surveyRecords ends a survey after the delivery that reaches it. A file is always read whole.
	surveyRecords = 100_000
	// surveyHashes bounds the values that are remembered, over all columns, to find repeats.
	surveyHashes = 2_000_000
)

// Findings are what a first look at an origin shows.
type Findings struct {
	Records int64
	Columns []Found
	// Key is what the settings make the key. It is empty where that is the content, or there is no record.
	Key       []string
	ByContent bool
}

// Found is a column.
type Found struct {
	Name string
	Type record.Type
	// Identifies is set if every record has a value, and none was seen twice.
	Identifies bool
}

// Survey reads the start of an origin, and returns the columns and the key that an inbox would give it.
func Survey(ctx context.Context, origin Origin, settings *config.Pipeline) (Findings, error) {
	v, err := survey(ctx, origin, settings, Ask{})
	if err != nil {
		return Findings{}, err
	}
	found := Findings{Records: v.records, ByContent: v.ByContent}
	for at, c := range v.Columns {
		if at < len(v.repeats) {
			identifies := v.rows > 0 && v.tallies[at].values == v.rows && v.repeats[at] == 0
			found.Columns = append(found.Columns, Found{Name: c.Name, Type: c.typ(), Identifies: identifies})
		}
	}
	for _, at := range v.Key {
		if !v.ByContent {
			found.Key = append(found.Key, v.Columns[at].Name)
		}
	}
	return found, nil
}

type surveyor struct {
	*typist
	snapshot bool
	problem  string   // the first
	end      Position // after the last delivery of events
	// seen has hashes of the values so far. repeats counts those that were among them, of compared.
	seen              map[uint64]struct{}
	repeats, compared []int64
}

var errEnough = errors.New("enough has been seen")

func survey(ctx context.Context, origin Origin, settings *config.Pipeline, ask Ask) (*surveyor, error) {
	s := newShape(settings)
	known := newShape(settings)
	known.follow(settings)
	v := &surveyor{typist: newTypist(s, settings, func(string) bool { return false }), seen: map[uint64]struct{}{}}
	ask.Known = known.known
	err := origin.Deliver(ctx, ask, func(d Delivery) error {
		if !d.Tabular {
			v.end = d.Next
		}
		v.snapshot = v.snapshot || d.Snapshot && d.Tabular
		if err := d.Records(func(r record.Record) error { v.look(r); return ctx.Err() }); err != nil {
			return err
		}
		// The first file fixes the types. Deletes alone settle nothing, however many they are.
		if d.Tabular && v.rows > 0 || v.records >= surveyRecords && (v.rows > 0 || v.problem != "") {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	s.follow(settings)
	return v, v.chooseKey()
}

func (v *surveyor) look(r record.Record) {
	if r.Delete {
		v.records++
		return
	}
	e := v.enter(r)
	if grown := len(v.Columns) - len(v.repeats); grown > 0 {
		v.repeats, v.compared = append(v.repeats, make([]int64, grown)...), append(v.compared, make([]int64, grown)...)
	}
	if r.Problem != "" {
		if v.problem == "" {
			v.problem = e.place.String() + ": " + e.problem
		}
		return
	}
	for at, value := range e.values {
		if value == nil || v.repeats[at] > 1000 {
			continue
		}
		hash := xxh3.HashStringSeed(*value, uint64(at))
		v.compared[at]++
		if _, met := v.seen[hash]; met {
			v.repeats[at]++
		} else if len(v.seen) < surveyHashes {
			v.seen[hash] = struct{}{}
		}
	}
}

// chooseKey settles the key, unless there is nothing to go by yet.
func (v *surveyor) chooseKey() error {
	settings := v.settings.Source
	names := settings.Key
	if len(names) == 0 {
		names = []string{defaultKey}
	}
	missing := slices.IndexFunc(names, func(name string) bool { return v.find(name) < 0 })
	declared := missing < 0 && !slices.ContainsFunc(names, func(name string) bool { return v.Columns[v.find(name)].Declared == "" })
	switch {
	case v.rows == 0 && v.problem != "" && !declared && (missing >= 0 || settings.KeyBy != ""):
		return fault.Permanentf("mend the source, or the settings by which it is read", "no record of %s can be read; the first is %s", settings, v.problem)
	case v.rows == 0 && v.problem == "" && !declared:
	case settings.KeyBy == config.KeyByContent, len(settings.Key) == 0 && v.snapshot && !declared && !v.usable(v.find(defaultKey)):
		for _, c := range v.Columns {
			c.Hashed = !slices.Contains(v.settings.Transform.Exclude, c.Name)
		}
		v.Key, v.ByContent = []int{v.add(contentKey)}, true
		v.Columns[v.Key[0]].Type = record.UUID
	case missing >= 0:
		var has []string
		for _, c := range v.Columns {
			has = append(has, c.Name)
		}
		return fault.Permanentf("name the columns that identify a row as source.key, or set `key_by: content`",
			"%s has no column %q to key its rows by; it has %s", settings, names[missing], pg.Quoted(has))
	default:
		for _, name := range names {
			v.Key = append(v.Key, v.find(name))
		}
	}
	return nil
}

// usable reports whether a column tells most rows apart. A few bad ones are only dead letters.
func (v *surveyor) usable(at int) bool {
	return at >= 0 && at < len(v.repeats) && 2*v.tallies[at].values > v.rows && 2*v.repeats[at] < v.compared[at]
}
