package layout

import (
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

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
	if kind := KindNames[source.Kind]; kind != "" {
		return nil, fault.Permanentf("name the columns that identify a row as source.key", "the source %s is a %s, and has no key of its own", source.Table, kind)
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
		return pg.Column{}, fault.Permanentf("choose a table that has one, or set source.geometry to SQL such as ST_Point(lon, lat, 4326)",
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
