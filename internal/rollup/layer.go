package rollup

import (
	"context"
	"regexp"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/target"
)

func (k Keeper) outboxes() layer.Outboxes {
	return layer.Outboxes{Tx: k.Tx, Pipeline: k.Pipeline, File: k.File, Run: k.Run}
}

// dirty notes the tiles of the rows in [Delta], or with all, those of the whole layer.
func (k Keeper) dirty(ctx context.Context, r *Rollup, all bool) error {
	if all {
		return k.outboxes().Note(ctx, r.drawing(), "")
	}
	return k.outboxes().Note(ctx, r.drawing(), Delta)
}

// tendLayers gives each rollup that has a geometry its layer, and retires all others.
func (k Keeper) tendLayers(ctx context.Context) error {
	rollups, err := load(ctx, k.Tx, k.Pipeline)
	if err != nil {
		return err
	}
	var drawings []layer.Drawing
	for _, r := range rollups {
		if r.Geometry != nil {
			drawings = append(drawings, r.drawing())
		}
	}
	return k.outboxes().Match(ctx, drawings)
}

func (r *Rollup) drawing() layer.Drawing {
	d := layer.Drawing{
		Written: r.Settings.Table, Table: r.Table, Geometry: r.Geometry.Column, SRID: r.SRID, World: r.World,
		Groups: len(r.Groups), Measures: len(r.Measures),
	}
	for _, c := range r.Values() {
		d.Columns = append(d.Columns, layer.Column{Column: c.Column, Reads: r.Reads[c.Name]})
	}
	return d
}

// planWorld finds the edge that a grid's cells are cut to on a map.
func (k Keeper) planWorld(ctx context.Context, r *Rollup) error {
	if r.Settings.Grid == nil {
		return nil
	}
	err := k.attempt(ctx, func() (err error) {
		r.World, err = target.WorldOutline(ctx, k.Tx, r.SRID)
		return err
	})
	if fault.OfRow(err) { // the projection has no place for all of the world
		return nil
	}
	return err
}

// planReads notes which of the target's columns each of the rollup's may give away.
func (k Keeper) planReads(_ context.Context, r *Rollup) error {
	if r.Geometry == nil {
		return nil
	}
	r.Reads = map[string][]string{}
	for i, c := range r.Groups[len(r.Groups)-len(r.Expressions):] {
		r.Reads[c.Name] = named(k.Target.Layout, r.Expressions[i])
	}
	for _, m := range r.Settings.Measures {
		r.Reads[m.Name] = named(k.Target.Layout, m.SQL)
	}
	return nil
}

// named returns the fields whose names are words of some SQL, or all if it takes the whole row. It errs towards more.
func named(l *layout.Layout, sql string) (fields []string) {
	const apart = `[^\pL\pN_$]`
	has := func(name, followedBy string) bool {
		spelt := regexp.QuoteMeta(strings.ReplaceAll(name, `"`, `""`))
		return regexp.MustCompile(`(?i)` + apart + spelt + followedBy).MatchString(" " + sql + " ;")
	}
	wholeRow := has(l.Target.Name, `"?\s*(\.\s*\*|[^\pL\pN_$.\s"])`)
	for _, name := range l.FieldNames() {
		if wholeRow || has(name, apart) {
			fields = append(fields, name)
		}
	}
	return fields
}
