package layout

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// OwnedComment marks a table that georefresh has created.
const OwnedComment = "Created and kept by georefresh."

// fitTarget settles the target's name and owner. A table that the user made is
// used in place, so its columns' types win over the source's, until the source widens them.
func (r *resolver) fitTarget(ctx context.Context, fields []Field, earlier *Earlier) ([]Field, error) {
	wanted := r.Definition.Target
	existing, err := pg.Inspect(ctx, r.db, wanted.Table)
	if err != nil {
		return nil, err
	}
	if existing == nil {
		r.Target, r.Owned = wanted.Table, true
		if wanted.Table.Schema == "" {
			err = r.db.QueryRow(ctx, "SELECT coalesce(current_schema(), 'public')").Scan(&r.Target.Schema)
		}
		return fields, err
	}

	r.Target = existing.Table
	r.Owned = earlier != nil && earlier.Layout.Owned && earlier.Layout.Target == existing.Table
	if !existing.IsTable() {
		return nil, fault.Permanentf("name a table as target.table", "the target %s is not a table", existing.Table)
	}
	if !r.Owned && existing.Comment == OwnedComment { // its pipeline was removed, or had another name
		r.Owned = !slices.ContainsFunc(fields, func(f Field) bool {
			c, found := existing.Column(f.Name)
			return found && c.Type != f.Type
		})
	}
	if r.Owned {
		return fields, nil
	}
	if c, found := existing.Column(wanted.BatchColumn); found && !c.IsText() {
		return nil, fault.Permanentf("set target.batch_column to another name",
			"the column %q of %s is %s, not text", c.Name, existing.Table, c.Type)
	}
	if c, found := existing.Column(wanted.ActiveColumn); found && wanted.Soft() && c.Bare != "boolean" {
		return nil, fault.Permanentf("set target.active_column to another name",
			"the column %q of %s is %s, not boolean", c.Name, existing.Table, c.Type)
	}
	for i, f := range fields {
		c, found := existing.Column(f.Name)
		if !found {
			continue
		}
		inKey := slices.Contains(r.SourceKey.Names(), f.From)
		c.Generated = c.Generated || c.Identity && !inKey
		if c.Generated && (f.From == r.SourceGeometry.Name || inKey) {
			return nil, fault.Permanentf("make it an ordinary column",
				"the column %q of %s is generated, so it cannot take the key or the geometry", c.Name, existing.Table)
		}
		if c.Generated {
			r.Computed = append(r.Computed, f.From)
		}
		c = r.widen(c, f, earlier)
		fields[i].Column = pg.Column{Name: c.Name, Type: c.Type, Bare: c.Bare, Generated: c.Generated, Identity: c.Identity}
	}
	return slices.DeleteFunc(fields, func(f Field) bool { return f.Generated }), nil
}
