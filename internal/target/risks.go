package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Risks says what about an existing table would turn good rows into dead letters, or leave it stale.
func (t *Table) Risks(ctx context.Context, db pg.DB) ([]string, error) {
	existing, err := pg.Inspect(ctx, db, t.Layout.Target)
	if err != nil || existing == nil {
		return nil, err
	}
	risks, err := t.partitionRisks(ctx, db, existing)
	if err != nil {
		return nil, err
	}
	flag := t.Settings.ActiveColumn
	for _, index := range existing.Indexes {
		onKey := !slices.ContainsFunc(t.Layout.Key, func(c pg.Column) bool { return !slices.Contains(index.Columns, c.Name) })
		if t.Settings.Soft() && index.Unique && !onKey && (!index.Primary || !t.Layout.Owned) && !strings.Contains(index.Where, flag) && !t.fillsItself(existing, index) {
			risks = append(risks, fmt.Sprintf("the unique index %s of %s also covers soft-deleted rows, so a row that reuses a deleted "+
				"one's value becomes a dead letter; make the index partial, WHERE %s, or set `deletes: hard`",
				index.Name, existing.Table, pg.Name(flag)))
		}
	}
	for _, c := range existing.Columns {
		if _, written := pg.Find(t.columns(), c.Name); !written && c.NotNull && !c.HasDefault && !t.Layout.Owned {
			risks = append(risks, fmt.Sprintf("the column %q of %s is NOT NULL, and nothing fills it, so every new row becomes a "+
				"dead letter; give it a default, or a value in transform.expressions", c.Name, existing.Table))
		}
	}
	from, fixed := t.Layout.SourceGeometry.Shape()
	if to, constrained := t.Layout.Geometry.Shape(); fixed && constrained && t.Layout.Geometry.Expression == "" && from.Dimensions != to.Dimensions {
		risks = append(risks, fmt.Sprintf("the source's geometry is %s and the target's is %s, so every row becomes a dead letter; "+
			"alter the column, or convert it in transform.expressions", t.Layout.SourceGeometry.Type, t.Layout.Geometry.Type))
	}
	stale, err := t.unkept(ctx, db, existing)
	return append(risks, stale...), err
}

// unkept names what a map may show of the table, and the pipeline does not keep fresh.
func (t *Table) unkept(ctx context.Context, db pg.DB, existing *pg.Relation) (risks []string, err error) {
	if t.Layout.Owned {
		return nil, nil
	}
	for _, c := range existing.Columns {
		if _, written := t.Layout.Field(c.Name); c.IsSpatial() && !written && !c.Generated {
			risks = append(risks, fmt.Sprintf("nothing writes the geometry column %q of %s; if the map shows it, set transform.rename to {%s: %[1]s}",
				c.Name, existing.Table, t.Layout.SourceGeometry.Name))
		}
	}
	var nullable []string
	for _, part := range t.Layout.Key {
		if c, found := existing.Column(part.Name); found && !c.NotNull {
			nullable = append(nullable, pg.Name(c.Name)+" IS NULL")
		}
	}
	if len(nullable) == 0 {
		return risks, nil
	}
	keyless, err := pg.Values[bool](ctx, db, "SELECT true FROM "+t.Name()+" WHERE "+strings.Join(nullable, " OR ")+" LIMIT 1")
	if len(keyless) > 0 {
		risks = append(risks, fmt.Sprintf("%s has rows with a NULL in their key, which no source row can replace; delete them", existing.Table))
	}
	if fault.Code(err) == pgerrcode.InsufficientPrivilege { // that is reported where the rights are
		err = nil
	}
	return risks, err
}

// fillsItself reports whether an index has a column of the user's own, such as a serial number.
func (t *Table) fillsItself(existing *pg.Relation, index pg.Index) bool {
	return slices.ContainsFunc(index.Columns, func(name string) bool {
		c, _ := existing.Column(name)
		_, written := pg.Find(t.columns(), name)
		return !written && c.HasDefault && !c.Generated
	})
}
