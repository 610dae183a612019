package history

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
)

// period is the expression that is indexed, and that a query of a past time must use.
const period = "tstzrange(valid_from, valid_to)"

// comment marks a table as ours, and as this target's.
func (h Table) comment() string {
	return fmt.Sprintf("The history of %s, which georefresh keeps.", h.Target.Layout.Target)
}

// Setup returns the statements that the table still needs. earlier is the target under the definition before, or nil.
func (h Table) Setup(ctx context.Context, db pg.DB, earlier *target.Table) ([]string, error) {
	if !h.kept() {
		return nil, nil
	}
	l, name := h.Target.Layout, h.Target.Settings.History
	for _, own := range []string{"valid_from", "valid_to"} {
		if _, taken := l.Field(own); taken {
			return nil, fault.Permanentf("give it another name under transform.rename", "%s has a column %q, and its history needs that name", l.Target, own)
		}
	}
	existing, err := pg.Inspect(ctx, db, name)
	switch {
	case err != nil:
		return nil, err
	case existing == nil:
		return h.create(ctx, db)
	case existing.Kind != "r" || existing.Comment != h.comment():
		return nil, fault.Permanentf("name a table that does not exist yet as target.history",
			"%s exists, and georefresh has not made it as the history of %s", existing.Table, l.Target)
	}
	var statements []string
	for _, f := range l.Columns() {
		statements = append(statements, h.fit(existing, f, earlier)...)
	}
	return append(statements, h.indexes(existing.Indexes)...), nil
}

func (h Table) create(ctx context.Context, db pg.DB) (statements []string, err error) {
	if schema := h.Target.Settings.History.Schema; schema != "" {
		found, err := pg.Values[string](ctx, db, "SELECT nspname FROM pg_namespace WHERE nspname = $1", schema)
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			statements = append(statements, "CREATE SCHEMA IF NOT EXISTS "+pg.Name(schema))
		}
	}
	var columns strings.Builder
	for _, f := range h.Target.Layout.Columns() {
		columns.WriteString("\n\t" + pg.Name(f.Name) + " " + f.Type + ",")
	}
	statements = append(statements,
		fmt.Sprintf("CREATE TABLE %s (%s\n\tvalid_from timestamptz NOT NULL,\n\tvalid_to timestamptz\n)", h.name(), &columns),
		"COMMENT ON TABLE "+h.name()+" IS "+pg.Literal(h.comment()),
		// It has no primary key, which would not survive an edit of the pipeline's, and a publication may cover it.
		h.alter("REPLICA IDENTITY FULL"))
	return append(statements, h.indexes(nil)...), nil
}

func (h Table) alter(action string) string { return "ALTER TABLE " + h.name() + " " + action }

func (h Table) indexes(existing []pg.Index) (statements []string) {
	l := h.Target.Layout
	byKey := append(l.Key.Names(), "valid_to")
	if !slices.ContainsFunc(existing, func(i pg.Index) bool { return slices.Equal(i.Columns, byKey) }) {
		statements = append(statements, fmt.Sprintf("CREATE INDEX ON %s (%s)", h.name(), pg.List(byKey, func(_ int, c string) string { return pg.Name(c) })))
	}
	if !slices.ContainsFunc(existing, func(i pg.Index) bool { return i.Method == "gist" && i.Columns[0] == "" }) {
		statements = append(statements, fmt.Sprintf("CREATE INDEX ON %s USING gist (%s, %s)", h.name(), period, pg.Name(l.Geometry.Name)))
	}
	return statements
}

// fit gives the table a field's column. None is ever dropped or emptied, since nothing could write the past again.
func (h Table) fit(existing *pg.Relation, f layout.Field, earlier *target.Table) (statements []string) {
	column := pg.Name(f.Name)
	c, found := existing.Column(f.Name)
	if !found {
		if c, found = existing.Column(h.formerName(f, earlier)); !found {
			return []string{h.alter("ADD COLUMN " + column + " " + f.Type)}
		}
		statements = append(statements, h.alter("RENAME COLUMN "+pg.Name(c.Name)+" TO "+column))
	}
	reprojected := f.Name == h.Target.Layout.Geometry.Name && earlier != nil && earlier.Settings.SRID != h.Target.Settings.SRID
	if c.Type == f.Type && !reprojected {
		return statements
	}
	using := column + "::text::" + f.Cast()
	if f.Name == h.Target.Layout.Geometry.Name {
		using = fmt.Sprintf("ST_Transform(%s::geometry, %d)", column, h.Target.Settings.SRID)
		if shape, _ := f.Shape(); strings.HasPrefix(shape.Kind, "Multi") {
			using = "ST_Multi(" + using + ")"
		}
		using += "::" + f.Bare
	} else if f.IsText() && c.IsText() { // which needs no rewrite
		using = column
	}
	return append(statements, h.alter(fmt.Sprintf("ALTER COLUMN %s TYPE %s USING %s", column, f.Type, using)))
}

// formerName returns the name that a field had before it was renamed, or "".
func (h Table) formerName(f layout.Field, earlier *target.Table) string {
	if earlier == nil || f.From == "" {
		return ""
	}
	for _, old := range earlier.Layout.Columns() {
		if _, kept := h.Target.Layout.Field(old.Name); old.From == f.From && !kept {
			return old.Name
		}
	}
	return ""
}
