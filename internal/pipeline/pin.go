package pipeline

import (
	"maps"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// pinned returns the definition to lay out. It spells out the choices that were made
// before, where a new column or index could now lead to another. earlier may be nil.
func pinned(d config.Definition, source *pg.Relation, earlier *layout.Earlier, keepKey bool) config.Definition {
	if d.Source.Carries() { // there it names a field, which is the inbox's only geometry by now
		d.Source.Geometry = ""
	}
	if source.Provisional {
		return provisional(d, source)
	}
	if earlier == nil || earlier.Layout.Provisional {
		return d
	}
	if geometry, _ := source.Column(earlier.Layout.SourceGeometry.Name); d.Source.Geometry == "" && earlier.Definition.Source.Geometry == "" && geometry.IsSpatial() {
		d.Source.Geometry = geometry.Name
	}
	if keepKey {
		d.Source.Key = earlier.Layout.SourceKey.Names()
	}
	return d
}

// provisional leaves out the settings that name columns which are yet to come.
func provisional(d config.Definition, source *pg.Relation) config.Definition {
	t := &d.Transform
	t.Columns, t.Exclude, t.Expressions, t.Types, t.Rename = nil, nil, nil, nil, maps.Clone(t.Rename)
	maps.DeleteFunc(t.Rename, func(name, _ string) bool {
		return !slices.ContainsFunc(source.Columns, func(c pg.Column) bool { return c.Name == name })
	})
	return d
}
