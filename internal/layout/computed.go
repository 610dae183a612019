package layout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// computedName is the column that an expression in source.geometry makes.
const computedName = "geom"

// LooksComputed reports whether source.geometry is SQL, unless a column should have that very name.
func LooksComputed(settings config.Source) bool {
	return !settings.Carries() && strings.ContainsAny(settings.Geometry, "(:")
}

// findGeometry settles the source's geometry. One that is computed joins the
// source's columns, so that the transform settings know it like any other.
//
// It is computed in the target's database. So a row that it fails for costs one
// row, and the source's database needs no PostGIS.
func (r *resolver) findGeometry(ctx context.Context) (err error) {
	settings := r.Definition.Source
	if _, isColumn := r.source.Column(settings.Geometry); isColumn || !LooksComputed(settings) {
		r.SourceGeometry, err = SourceGeometry(r.source, settings.Geometry)
		return err
	}
	described, err := pg.Describe(ctx, r.db, "SELECT "+pg.Expression(settings.Geometry)+" FROM "+r.emptyRow())
	if err != nil {
		return fault.WithRemedy(fmt.Errorf("the expression in source.geometry: %w", err), "correct it; it runs in the target's database, on the source's columns")
	}
	shape := described[0]
	if shape.Name = computedName; !shape.IsSpatial() {
		return fault.Permanentf("make it a geometry", "the expression in source.geometry gives %s", shape.Type)
	}
	if slices.Contains(r.SourceKey.Names(), computedName) {
		return fault.Permanentf("choose other columns as source.key", "the column %q cannot be a part of the key", computedName)
	}
	if own, has := r.source.Column(computedName); has {
		r.hidden = &Input{Column: own, Landed: r.landed[computedName].Type}
	}
	extended := *r.source
	extended.Columns = append(slices.DeleteFunc(slices.Clone(extended.Columns), func(c pg.Column) bool { return c.Name == computedName }), shape)
	r.source, r.landed[computedName] = &extended, shape
	r.SourceGeometry, r.GeometrySQL = shape, settings.Geometry
	return nil
}
