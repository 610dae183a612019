package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
)

// Risks says what about an existing table would turn good rows into dead letters.
func (t *Table) Risks(ctx context.Context, db pg.DB) ([]string, error) {
	existing, err := pg.Inspect(ctx, db, t.Layout.Target)
	if err != nil || existing == nil {
		return nil, err
	}
	var risks []string
	flag := t.Settings.ActiveColumn
	for _, index := range existing.Indexes {
		onKey := !slices.ContainsFunc(t.Layout.Key, func(c pg.Column) bool { return !slices.Contains(index.Columns, c.Name) })
		if t.Settings.Soft() && index.Unique && !onKey && !strings.Contains(index.Where, flag) && !t.fillsItself(existing, index) {
			risks = append(risks, fmt.Sprintf("the unique index %s of %s also covers soft-deleted rows, so a row that reuses a deleted "+
				"one's value becomes a dead letter; make the index partial, WHERE %s, or set `deletes: hard`",
				index.Name, existing.Table, pg.Name(flag)))
		}
	}
	for _, c := range existing.Columns {
		if _, written := pg.Find(t.columns(), c.Name); !written && c.NotNull && !c.HasDefault && !c.Identity && !t.Layout.Owned {
			risks = append(risks, fmt.Sprintf("the column %q of %s is NOT NULL, and nothing fills it, so every new row becomes a "+
				"dead letter; give it a default, or a value in transform.expressions", c.Name, existing.Table))
		}
	}
	from, fixed := t.Layout.SourceGeometry.Shape()
	if to, constrained := t.Layout.Geometry.Shape(); fixed && constrained && t.Layout.Geometry.Expression == "" && from.Dimensions != to.Dimensions {
		risks = append(risks, fmt.Sprintf("the source's geometry is %s and the target's is %s, so every row becomes a dead letter; "+
			"alter the column, or convert it in transform.expressions", t.Layout.SourceGeometry.Type, t.Layout.Geometry.Type))
	}
	return risks, nil
}

// fillsItself reports whether an index has a column of the user's own, such as a serial number.
func (t *Table) fillsItself(existing *pg.Relation, index pg.Index) bool {
	return slices.ContainsFunc(index.Columns, func(name string) bool {
		c, _ := existing.Column(name)
		_, written := pg.Find(t.columns(), name)
		return !written && (c.HasDefault && !c.Generated || c.Identity)
	})
}
