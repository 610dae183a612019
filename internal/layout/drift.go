package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Drift names the first column that the source no longer has as the layout
// knows it. Nothing may be read until that is settled.
func (l *Layout) Drift(pipeline string, current []pg.Column) error {
	for _, input := range l.Inputs {
		now, found := pg.Find(current, input.Name)
		if !found {
			return fault.Permanentf(
				fmt.Sprintf("bring it back, or run `georefresh backfill %s` to follow a rename or go on without it", pipeline),
				"the source table %s has lost its column %q", l.Source, input.Name)
		}
		if now.Number != input.Number && now.Type == input.Type {
			return fault.Permanentf(fmt.Sprintf("run `georefresh backfill %s` to copy the new one", pipeline),
				"the column %q of the source table %s is not the one that was read before: it was replaced, or restored from a backup", input.Name, l.Source)
		}
		if now.Type != input.Type {
			return fault.Permanentf(
				fmt.Sprintf("change it back, or run `georefresh backfill %s` to adopt the new type", pipeline),
				"the column %q of the source table %s has changed from %s to %s", input.Name, l.Source, input.Type, now.Type)
		}
	}
	return nil
}

// Following returns the layout under the names that the source's columns have
// now, so that a renamed column counts as the one that it was, and not as a new one.
func (l *Layout) Following(source *pg.Relation) *Layout {
	renamed := map[string]string{}
	for _, input := range l.Inputs {
		at := slices.IndexFunc(source.Columns, func(c pg.Column) bool { return c.Number == input.Number && c.Type == input.Type })
		if _, kept := source.Column(input.Name); !kept && at >= 0 && source.Table == l.Source {
			renamed[input.Name] = source.Columns[at].Name
		}
	}
	follow := func(name *string) { *name = cmp.Or(renamed[*name], *name) }

	next := *l
	next.Inputs, next.SourceKey, next.Fields = slices.Clone(l.Inputs), slices.Clone(l.SourceKey), slices.Clone(l.Fields)
	for i := range next.Inputs {
		follow(&next.Inputs[i].Name)
	}
	for i := range next.SourceKey {
		follow(&next.SourceKey[i].Name)
	}
	for i := range next.Fields {
		follow(&next.Fields[i].From)
	}
	follow(&next.Geometry.From)
	follow(&next.ActiveInput)
	return &next
}

// wants reports whether a source column is copied. With no list of columns,
// those are the ones that the source had when the pipeline first read it, and
// any that the configuration has mentioned since.
func (r *resolver) wants(column string, earlier *Earlier) bool {
	if r.Definition.Transform.Columns != nil {
		return slices.Contains(r.Definition.Transform.Columns, column)
	}
	if earlier == nil || earlier.Layout.Source != r.source.Table || earlier.Definition.Transform.Columns != nil {
		return true
	}
	return r.Definition.Transform.Rename[column] != "" ||
		earlier.Layout.ActiveInput == column ||
		slices.Contains(earlier.Definition.Transform.Exclude, column) ||
		slices.ContainsFunc(earlier.Layout.Columns(), func(f Field) bool { return f.From == column })
}
