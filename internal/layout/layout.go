// Package layout works out which source columns become which target columns.
//
// A layout is resolved once for each definition and then stored, so a column
// that appears in the source later does not reach the map unasked.
package layout

import (
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

// Layout is a definition held against the real tables.
type Layout struct {
	Source config.Table `json:"source"`
	// SourceOID tells a source that was renamed from another one.
	SourceOID uint32 `json:"source_oid,omitempty"`
	// SourceKind is "" for a table, and otherwise one of [KindNames].
	SourceKind string `json:"source_kind,omitempty"`
	// Carried is set for files, topics and pushes, whose types are guessed from their values.
	Carried bool `json:"carried,omitempty"`
	// Provisional is set while the source's columns are stand-ins, before its first row.
	Provisional bool `json:"provisional,omitempty"`
	// Survey is the source's [pg.Relation.Survey], in a layout that has just been resolved.
	Survey []byte `json:"-"`
	// Inputs are the source columns that are read.
	Inputs    []Input `json:"inputs"`
	SourceKey pg.Key  `json:"source_key"`
	// KeyUnique is set where an index in the source vouches for the key.
	KeyUnique      bool      `json:"key_unique"`
	SourceGeometry pg.Column `json:"source_geometry"`
	// GeometrySQL is source.geometry, where that is SQL over the inputs. SourceGeometry is then its result.
	GeometrySQL string `json:"geometry_sql,omitempty"`
	// Watched has the tables whose writes change the source, if there is more to that than the source itself.
	Watched []Watched `json:"watched,omitempty"`
	// ActiveInput names the source's own column that feeds the active flag, if any.
	ActiveInput string `json:"active_input,omitempty"`

	Target config.Table `json:"target"`
	// Owned is set where georefresh created the target, and so may alter it.
	Owned bool `json:"owned"`
	// Fields are the target columns that are written, the key among them and the
	// geometry apart. A row's values come in this order.
	Fields   []Field `json:"fields"`
	Geometry Field   `json:"geometry"`
	// Computed names the source columns that are left out because the target generates them.
	Computed []string `json:"computed,omitempty"`
	// GeometryAt is the number of fields that come before the geometry in a new table.
	GeometryAt int    `json:"geometry_at"`
	Key        pg.Key `json:"key"`
}

// Input is a source column.
type Input struct {
	pg.Column
	// Landed is its type in the target's database, which may lack the source's.
	Landed string `json:"landed"`
}

// Field is a target column, and where its value comes from.
type Field struct {
	pg.Column
	From       string `json:"from,omitempty"`
	Expression string `json:"expression,omitempty"`
}

// Value is the SQL for the field's value, over a source row.
func (f Field) Value() string {
	if f.Expression != "" {
		return pg.Expression(f.Expression)
	}
	return pg.Name(f.From)
}

// Cast is the type to cast a value to. A cast would silently cut a string to
// the column's length, so that check is left to the table, which refuses it.
func (f Field) Cast() string {
	element := f.Bare
	if n := len(element); n > 2 && element[n-2:] == "[]" {
		element = element[:n-2]
	}
	if slices.Contains([]string{"character varying", "bpchar", `"bit"`, "bit varying"}, element) {
		return f.Bare
	}
	return f.Type
}

// IsShape reports whether an input is the geometry itself.
func (l *Layout) IsShape(c Input) bool { return l.GeometrySQL == "" && c.Name == l.SourceGeometry.Name }

// Columns returns the fields and the geometry, in the order of a new table.
func (l *Layout) Columns() []Field {
	return slices.Insert(slices.Clone(l.Fields), l.GeometryAt, l.Geometry)
}

// FieldNames returns the names that go with a row's values.
func (l *Layout) FieldNames() []string {
	names := make([]string, len(l.Fields))
	for i, f := range l.Fields {
		names[i] = f.Name
	}
	return names
}

// Field finds a target column by name, be it the geometry.
func (l *Layout) Field(name string) (Field, bool) {
	for _, f := range l.Columns() {
		if f.Name == name {
			return f, true
		}
	}
	return Field{}, false
}

// InputType returns the type of a source column that is read, or "".
func (l *Layout) InputType(name string) string {
	for _, c := range l.Inputs {
		if c.Name == name {
			return c.Type
		}
	}
	return ""
}
