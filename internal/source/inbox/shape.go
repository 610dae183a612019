package inbox

import (
	"maps"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
)

const (
	defaultKey = "id"
	// contentKey is the column that has a record's hash, where that is the key.
	contentKey = "content_key"
)

// shape is an inbox's columns and key. Its JSON is stored.
type shape struct {
	Kind  string `json:"kind"`
	Layer string `json:"layer,omitempty"`
	// Version is the source.version by which the rows' versions were taken.
	Version string `json:"version,omitempty"`
	// PartBy is the SQL by which the rows were sorted into parts, if they are.
	PartBy string `json:"part_by,omitempty"`
	// Columns only ever grows, since a row's values are in its order.
	Columns []*column `json:"columns"`
	// Key is empty until the first record has come.
	Key       []int `json:"key,omitempty"`
	ByContent bool  `json:"by_content,omitempty"`

	// retyped is set where the settings give the key another type than the stored keys have.
	retyped bool
	// restored is set where the stored shape still has an edit that was undone.
	restored bool
}

type column struct {
	Name string `json:"name"`
	// Field is how the source first spelt it.
	Field string `json:"field"`
	// Type is "" while it has had only NULLs.
	Type record.Type `json:"type,omitempty"`
	// Declared is the type in source.columns that Type began as.
	Declared record.Type `json:"declared,omitempty"`
	// Edited is set once source.columns has changed Type, so that stored values may be of another.
	Edited bool `json:"edited,omitempty"`
	// Long is set once it has had an integer that a double would round.
	Long bool `json:"long,omitempty"`
	// Usual is set if most records of the last file had it, so that a file without it has dropped it.
	Usual bool `json:"usual,omitempty"`
	Lost  bool `json:"lost,omitempty"`
	// Hashed is set for the columns that make up a key by content.
	Hashed bool `json:"hashed,omitempty"`
}

func (c *column) typ() record.Type {
	if c.Type == "" {
		return record.Text
	}
	return c.Type
}

func newShape(settings *config.Pipeline) *shape {
	return &shape{Kind: settings.Source.Capture, Layer: settings.Source.Layer, Version: settings.Source.Version}
}

// find returns the place of the column with that name, or else with that name in another case, or -1.
func (s *shape) find(name string) int {
	if at := slices.IndexFunc(s.Columns, func(c *column) bool { return c.Name == name }); at >= 0 {
		return at
	}
	folded := record.Fold(name)
	return slices.IndexFunc(s.Columns, func(c *column) bool { return record.Fold(c.Name) == folded || record.Fold(c.Field) == folded })
}

// known implements [record.Known].
func (s *shape) known(name string) record.Type {
	if at := s.find(name); at >= 0 {
		return s.Columns[at].Type
	}
	return ""
}

// mentioned lists the source's columns that a pipeline's settings name.
func mentioned(settings *config.Pipeline) []string {
	t := settings.Transform
	return slices.Concat(t.Columns, t.Exclude, slices.Sorted(maps.Keys(t.Rename)), slices.Sorted(maps.Keys(settings.Source.Columns)), settings.Source.Key)
}

// follow gives the columns the spelling and the types that the settings have for them.
func (s *shape) follow(settings *config.Pipeline) {
	for _, name := range mentioned(settings) {
		s.respell(name)
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Source.Columns)) {
		at := s.find(name)
		if at < 0 {
			at = s.add(name)
		}
		if c, declared := s.Columns[at], record.Named(settings.Source.Columns[name]); c.Declared != declared {
			s.retype(at, declared)
			c.Declared = declared
		}
	}
}

// serves reports whether the rows that were taken are those that some settings ask for.
func (s *shape) serves(settings config.Source) bool {
	switch {
	case len(s.Key) == 0:
		return true
	case s.Layer != settings.Layer, s.retyped:
		return false
	case len(settings.Key) > 0:
		return slices.EqualFunc(s.Key, settings.Key, func(at int, name string) bool { return s.find(name) == at })
	}
	return s.ByContent || settings.KeyBy == "" && slices.Equal(s.Key, []int{s.find(defaultKey)})
}

// relation describes the inbox as a table.
func (s *shape) relation(settings *config.Pipeline) *pg.Relation {
	r := &pg.Relation{Table: config.Table{Name: settings.Name}, Kind: "r", Provisional: len(s.Key) == 0}
	add := func(name string, t record.Type, notNull bool) {
		r.Columns = append(r.Columns, pg.Column{Name: name, Type: string(t), Bare: string(t), NotNull: notNull})
	}
	var key []string
	for _, at := range s.Key {
		key = append(key, s.Columns[at].Name)
	}
	if r.Provisional {
		if key = settings.Source.Key; len(key) == 0 {
			key = []string{defaultKey}
		}
		for _, name := range slices.Concat(key, mentioned(settings)) {
			if _, has := r.Column(name); !has && s.find(name) < 0 {
				add(name, record.Text, slices.Contains(key, name))
			}
		}
	}
	for _, c := range s.Columns {
		if !c.Lost {
			add(c.Name, c.typ(), slices.Contains(key, c.Name))
		}
	}
	add(record.GeometryColumn, "geometry", false)
	r.Indexes = []pg.Index{{Method: "btree", Columns: key, Primary: true, Unique: true}}
	return r
}
