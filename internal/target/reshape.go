package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// reshape follows an edit of the definition, and returns the columns that are left.
// Only a table that georefresh created has columns renamed, converted or dropped. The user's has them widened.
func (t *Table) reshape(existing *pg.Relation, earlier *Table) (statements []string, left []pg.Column) {
	was, now := earlier.Settings, t.Settings
	if _, flagged := existing.Column(was.ActiveColumn); flagged && was.Soft() && (!now.Soft() || was.ActiveColumn != now.ActiveColumn && !t.Layout.Owned) {
		// Once nothing reads the flag, these rows would come back to life.
		statements = append(statements, fmt.Sprintf("DELETE FROM %s t WHERE NOT %s", t.Name(), earlier.active()))
	}
	if !t.Layout.Owned {
		for _, c := range existing.Columns {
			if f, written := t.Layout.Field(c.Name); written && f.Type != c.Type && t.Layout.Holds(f.Column, c) {
				statements = append(statements, t.widen(c, f))
			}
		}
		return statements, existing.Columns
	}
	for _, c := range existing.Columns {
		old, _ := earlier.Layout.Field(c.Name)
		_, managed := pg.Find(earlier.columns(), c.Name)
		if _, wanted := pg.Find(t.columns(), c.Name); managed && !wanted {
			name := t.successor(earlier, c.Name)
			if _, taken := existing.Column(name); taken || name == "" {
				statements = append(statements, t.alter("DROP COLUMN "+pg.Name(c.Name)))
				continue
			}
			statements = append(statements, t.alter("RENAME COLUMN "+pg.Name(c.Name)+" TO "+pg.Name(name)))
			c.Name = name
		}
		if f, written := t.Layout.Field(c.Name); written {
			statements = append(statements, t.convert(c, f, old, earlier)...)
		}
		left = append(left, c)
	}
	return statements, left
}

// successor returns the new name of a column that had another, or "".
func (t *Table) successor(earlier *Table, name string) string {
	old, _ := earlier.Layout.Field(name)
	switch {
	case name == earlier.Settings.BatchColumn:
		return t.Settings.BatchColumn
	case name == earlier.Settings.ActiveColumn && earlier.Settings.Soft() && t.Settings.Soft():
		return t.Settings.ActiveColumn
	}
	for _, f := range t.Layout.Columns() {
		if old.From != "" && f.From == old.From {
			return f.Name
		}
	}
	return ""
}

// convert gives a column the type of its field f, which was old before. The
// backfill that follows writes the true values, so these only bridge the time.
func (t *Table) convert(c pg.Column, f, old layout.Field, earlier *Table) []string {
	isGeometry := f.Name == t.Layout.Geometry.Name
	if c.Type == f.Type && (!isGeometry || earlier.Settings.SRID == t.Settings.SRID) {
		return nil
	}
	if !isGeometry && t.Layout.Holds(f.Column, c) {
		return []string{t.widen(c, f)}
	}
	using := "NULL" // the old values say nothing about the new ones
	was, _ := c.Shape()
	now, _ := f.Shape()
	switch {
	case earlier.Layout.Provisional: // it has no rows, and its type may have no cast
	case isGeometry && c.IsSpatial() && (f.Type == f.Bare || (was.Kind == now.Kind || now.Kind == "Geometry") && was.Dimensions == now.Dimensions):
		using = fmt.Sprintf("ST_Transform(%s::geometry, %d)::%s", pg.Name(c.Name), t.Settings.SRID, f.Bare)
	case isGeometry && c.IsSpatial() && now.Kind == "Multi"+was.Kind && was.Dimensions == now.Dimensions:
		using = fmt.Sprintf("ST_Multi(ST_Transform(%s::geometry, %d))::%s", pg.Name(c.Name), t.Settings.SRID, f.Bare)
	case f.From == old.From && f.Expression == old.Expression && t.Layout.InputType(f.From) == earlier.Layout.InputType(f.From),
		slices.Contains(t.Layout.Key.Names(), f.Name),
		t.Settings.Appends(): // no backfill would write them again
		// They are the same values. One that does not convert now would be a dead letter
		// later, with its last good version gone, so it is better that the edit fails.
		using = pg.Name(c.Name) + "::" + f.Cast()
	case !isGeometry && (f.IsText() || f.Bare == c.Bare || f.IsInteger() && c.IsInteger()):
		using = pg.Name(c.Name) + "::" + f.Type
	}
	return []string{t.alter(fmt.Sprintf("ALTER COLUMN %s TYPE %s USING %s", pg.Name(c.Name), f.Type, using))}
}

// widen gives a column the type of its field, which holds all its values.
func (t *Table) widen(c pg.Column, f layout.Field) string {
	statement := t.alter(fmt.Sprintf("ALTER COLUMN %s TYPE %s", pg.Name(c.Name), f.Type))
	switch shape, _ := f.Shape(); {
	case f.IsSpatial() && strings.HasPrefix(shape.Kind, "Multi"):
		return fmt.Sprintf("%s USING ST_Multi(%s::geometry)", statement, pg.Name(c.Name))
	case f.Bare == "numeric" && c.Bare != f.Bare && !c.IsInteger(): // the cast would keep only 15 digits
		return fmt.Sprintf("%s USING %s::text::numeric", statement, pg.Name(c.Name))
	}
	return statement
}

// onlyLengthens reports whether the earlier columns at most become longer strings
// and integers, which tiles show as they did.
func (t *Table) onlyLengthens(existing *pg.Relation, earlier *Table) bool {
	return t.Settings.StoresLike(earlier.Settings) && !slices.ContainsFunc(existing.Columns, func(old pg.Column) bool {
		f, written := t.Layout.Field(old.Name)
		if !written {
			_, wasWritten := earlier.Layout.Field(old.Name)
			return wasWritten
		}
		alike := f.IsInteger() && old.IsInteger() || f.IsText() && old.IsText() && old.Bare != "bpchar"
		return f.Type != old.Type && (!alike || !t.Layout.Holds(f.Column, old))
	})
}
