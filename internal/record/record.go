// Package record is the one form that the features of files, topics and pushes
// take on their way in, whatever their format.
package record

import (
	"fmt"
	"strings"
)

// The limits on what a source may carry.
const (
	// MaxBytes is the size of one feature, as its format writes it.
	MaxBytes = 32 << 20
	// MaxDepth is how deeply JSON values, or collections of geometries, may nest.
	MaxDepth = 100
	// MaxColumns is the number of a source's columns, over all its records.
	MaxColumns = 1000
	// MaxRaw is how much of a record that cannot be read its dead letter keeps.
	MaxRaw = 1 << 20
)

// GeometryColumn is the name of the column that a record's geometry becomes.
const GeometryColumn = "geom"

// Record is one feature, or its delete. It and its slices are valid until the
// callback that was given it returns. Its strings may be kept.
type Record struct {
	Place  Place
	Fields []Field
	// ID is the identifier that the format gives a feature apart from its
	// attributes, under its usual name. Exports often number their features
	// afresh, so it becomes a column only where the key or the configuration names it.
	ID Field

	// Geometry is text that PostGIS reads: EWKB in hex, or EWKT. It is "" for none.
	// One that PostGIS refuses makes the record a dead letter.
	Geometry string
	// KeepGeometry says that the geometry is left out because it has not changed.
	KeepGeometry bool

	// Delete needs only the key's fields.
	Delete bool
	// Whole is set where the format writes every column, NULLs too, so that a
	// field which is not there has been dropped.
	Whole bool
	// Version is set where source.version names a part of the event that is none of its fields.
	Version Field

	// Problem is why the record is a dead letter. It should still have the fields that could be read.
	Problem string
	// Raw is the record as it came, for a dead letter whose fields do not tell all.
	Raw []byte
}

// Field is a named value. Its text is one that PostgreSQL reads as its type:
// a decimal point and no grouping, true or false, ISO 8601, and \x before bytes in hex.
type Field struct {
	Name string
	Text string
	Type Type
	// Null is set for NULL. Type is then "", unless the format declares one.
	Null bool
	// Keep says that the value is left out because it has not changed.
	Keep bool
}

// Place is where a record came from, as in "drop/a.csv" "line" 17.
type Place struct {
	Source string
	Unit   string
	Number int64
}

func (p Place) String() string { return fmt.Sprintf("%s, %s %d", p.Source, p.Unit, p.Number) }

// Fold returns the form in which names are compared: without letter case, and
// without the spaces round them.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Known returns the type that a column has already, by its name in any letter
// case, or "". A format that guesses types from text must give such a column's
// values that type, or Text where they do not fit it.
type Known func(name string) Type
