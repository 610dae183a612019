package layout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// InspectSource describes a source table, and refuses what cannot be one.
func InspectSource(ctx context.Context, db pg.DB, settings config.Source) (*pg.Relation, error) {
	table := settings.Table
	source, err := pg.Inspect(ctx, db, table)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the source %s: %w", table, err)
	case source == nil:
		return nil, fault.Permanentf("correct source.table or source.database", "the source table %s does not exist", table)
	case !source.IsTable():
		return nil, fault.Permanentf("name the table under it as source.table", "the source %s is not a table", table)
	}
	return source, nil
}

// SourceKey returns the configured key, or else the primary key, or else the
// narrowest unique index without NULLs.
func SourceKey(source *pg.Relation, configured []string) (pg.Key, error) {
	if len(configured) > 0 {
		return columnsOf(source, "source.key", configured)
	}
	for _, index := range source.Indexes {
		if key, err := columnsOf(source, "", index.Columns); err == nil && index.Unique && index.Where == "" && !pg.Key(key).Nullable() {
			return key, nil
		}
	}
	return nil, fault.Permanentf("add one, or name the columns that identify a row as source.key",
		"the source table %s has no primary key, and no unique index without NULLs", source.Table)
}

// SourceGeometry returns the configured geometry column, or else the only one.
func SourceGeometry(source *pg.Relation, configured string) (pg.Column, error) {
	var names []string
	for _, c := range source.Columns {
		if c.IsSpatial() {
			names = append(names, c.Name)
		}
	}
	switch {
	case len(names) == 0:
		return pg.Column{}, fault.Permanentf("choose a table that has one",
			"the source table %s has no geometry or geography column", source.Table)
	case configured == "" && len(names) == 1:
		configured = names[0]
	case configured == "":
		return pg.Column{}, fault.Permanentf("name one as source.geometry",
			"the source table %s has several geometry columns: %s", source.Table, pg.Quoted(names))
	case !slices.Contains(names, configured):
		return pg.Column{}, fault.Permanentf("set source.geometry to one of "+pg.Quoted(names),
			"the source table %s has no geometry column %q", source.Table, configured)
	}
	column, _ := source.Column(configured)
	return column, nil
}

func columnsOf(source *pg.Relation, setting string, names []string) ([]pg.Column, error) {
	columns := make([]pg.Column, len(names))
	for i, name := range names {
		var found bool
		if columns[i], found = source.Column(name); !found {
			return nil, fault.Permanentf("correct "+setting, "the source table %s has no column %q", source.Table, name)
		}
	}
	return columns, nil
}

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
