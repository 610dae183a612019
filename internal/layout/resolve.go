package layout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Earlier is the definition that a new one follows.
type Earlier struct {
	Definition config.Definition
	Layout     *Layout
	// Admitted says, of each column that its source has gained, whether it may be copied.
	Admitted map[string]bool
}

type resolver struct {
	Layout
	Definition config.Definition
	db         pgx.Tx // on the target's database
	source     *pg.Relation
	landed     map[string]pg.Column
	// hidden is the source's own column with the name of a computed geometry, if there is one.
	hidden *Input
}

// Resolve lays out a definition. It only reads. earlier may be nil.
func Resolve(ctx context.Context, target pgx.Tx, source *pg.Relation, d config.Definition, earlier *Earlier) (*Layout, error) {
	r := &resolver{Definition: d, db: target, source: source}
	r.Source, r.Carried, r.Provisional, r.Survey = source.Table, d.Source.Carries(), source.Provisional, source.Survey
	r.SourceOID = source.OID
	if KindNames[source.Kind] != "" {
		r.SourceKind = source.Kind
	}

	var err error
	if r.SourceKey, err = SourceKey(source, d.Source.Key); err != nil {
		return nil, err
	}
	r.KeyUnique = source.IsUnique(r.SourceKey.Names())
	if err := r.watch(); err != nil {
		return nil, err
	}
	if err := r.land(ctx); err != nil {
		return nil, err
	}
	if err := r.findGeometry(ctx); err != nil {
		return nil, err
	}
	fields, err := r.selectFields(earlier)
	if err != nil {
		return nil, err
	}
	if fields, err = r.addExpressions(ctx, fields); err != nil {
		return nil, err
	}
	if err := r.setTypes(ctx, fields); err != nil {
		return nil, err
	}
	if fields, err = r.fitTarget(ctx, fields, earlier); err != nil {
		return nil, err
	}
	if err := r.assemble(fields); err != nil {
		return nil, err
	}
	return &r.Layout, r.checkCasts(ctx)
}

// land finds each source column's type in the target's database. A type that
// is not there, such as another server's enum, arrives as text.
func (r *resolver) land(ctx context.Context) error {
	types := make([]string, len(r.source.Columns))
	for i, c := range r.source.Columns {
		types[i] = c.Bare
	}
	known, err := pg.Values[bool](ctx, r.db, "SELECT to_regtype(t) IS NOT NULL FROM unnest($1::text[]) t", types)
	if err != nil {
		return err
	}
	r.landed = map[string]pg.Column{}
	for i, c := range r.source.Columns {
		landed := pg.Column{Name: c.Name, Type: c.Type, Bare: c.Bare}
		if !known[i] {
			landed.Type, landed.Bare = "text", "text"
			if strings.HasSuffix(c.Bare, "[]") {
				landed.Type, landed.Bare = "text[]", "text[]"
			}
		}
		r.landed[c.Name] = landed
	}
	return nil
}

// selectFields applies columns, exclude and rename.
func (r *resolver) selectFields(earlier *Earlier) ([]Field, error) {
	t := r.Definition.Transform
	for setting, names := range map[string][]string{
		"transform.columns": t.Columns, "transform.exclude": t.Exclude, "transform.rename": slices.Sorted(maps.Keys(t.Rename)),
	} {
		if _, err := columnsOf(r.source, setting, names); err != nil {
			return nil, err
		}
	}
	needed := append(r.SourceKey.Names(), r.SourceGeometry.Name)

	var fields []Field
	for _, c := range r.source.Columns {
		field := Field{Column: r.landed[c.Name], From: c.Name}
		field.Name = cmp.Or(t.Rename[c.Name], c.Name)
		switch {
		case slices.Contains(needed, c.Name) && slices.Contains(t.Exclude, c.Name):
			return nil, fault.Permanentf("take it out of transform.exclude", "the column %q is the key or the geometry", c.Name)
		case slices.Contains(needed, c.Name):
		case slices.Contains(t.Exclude, c.Name), !r.wants(c.Name, earlier):
			continue
		case r.Definition.Target.Soft() && field.Name == r.Definition.Target.ActiveColumn && c.Bare == "boolean":
			r.ActiveInput = c.Name
			continue
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// emptyRow is a subquery with the source's columns, to describe SQL against.
func (r *resolver) emptyRow() string {
	return "(SELECT " + pg.List(r.source.Columns, func(_ int, c pg.Column) string {
		return "NULL::" + r.landed[c.Name].Type + " AS " + pg.Name(c.Name)
	}) + ") " + pg.Name(r.source.Table.Name)
}

// addExpressions adds a field for each expression, or gives it to the field of that name.
func (r *resolver) addExpressions(ctx context.Context, fields []Field) ([]Field, error) {
	for _, name := range slices.Sorted(maps.Keys(r.Definition.Transform.Expressions)) {
		field := Field{Expression: r.Definition.Transform.Expressions[name]}
		described, err := pg.Describe(ctx, r.db, "SELECT "+field.Value()+" FROM "+r.emptyRow())
		if err != nil {
			return nil, fault.WithRemedy(fmt.Errorf("the expression for %q: %w", name, err), "correct transform.expressions")
		}
		field.Column = described[0]
		field.Name = name

		at := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
		if at < 0 {
			fields = append(fields, field)
			continue
		}
		field.From = fields[at].From
		if slices.Contains(r.SourceKey.Names(), field.From) {
			return nil, fault.Permanentf("give the expression another name", "an expression cannot replace the key column %q", name)
		}
		fields[at] = field
	}
	return fields, nil
}

// setTypes applies transform.types, and gives the geometry its target type.
func (r *resolver) setTypes(ctx context.Context, fields []Field) error {
	geometry := &fields[slices.IndexFunc(fields, func(f Field) bool { return f.From == r.SourceGeometry.Name })]
	geometry.Column = multi(geometry.Column, r.Definition.Target.SRID)

	for _, name := range slices.Sorted(maps.Keys(r.Definition.Transform.Types)) {
		at := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
		if at < 0 {
			return fault.Permanentf("correct transform.types", "the target has no column %q", name)
		}
		described, err := pg.Describe(ctx, r.db, "SELECT NULL::"+r.Definition.Transform.Types[name]+"\n")
		if err != nil {
			return fault.WithRemedy(fmt.Errorf("the type for %q: %w", name, err), "correct transform.types")
		}
		fields[at].Type, fields[at].Bare = described[0].Type, described[0].Bare
	}
	return nil
}

// multi returns the type that holds a column's shapes, also once they are repaired.
func multi(c pg.Column, srid int) pg.Column {
	if !c.IsSpatial() {
		return c
	}
	if srid != 4326 {
		c.Bare = "geometry"
	}
	shape, constrained := c.Shape()
	if shape.Kind == "Polygon" || shape.Kind == "LineString" {
		shape.Kind = "Multi" + shape.Kind
	}
	c.Type = c.Bare
	if constrained {
		c.Type = fmt.Sprintf("%s(%s%s,%d)", c.Bare, shape.Kind, shape.Dimensions, srid)
	}
	return c
}

// assemble sorts the fields into the layout, and finds the inputs that they need.
func (r *resolver) assemble(fields []Field) error {
	target := r.Definition.Target
	seen := map[string]bool{}
	for i, f := range fields {
		switch {
		case seen[f.Name]:
			return fault.Permanentf("correct transform.rename", "two columns would be named %q in the target", f.Name)
		case f.Name == target.BatchColumn:
			return fault.Permanentf("rename it, or set target.batch_column",
				"the column %q has the name of georefresh's own batch column", f.Name)
		case f.Name == target.ActiveColumn && target.Soft():
			return fault.Permanentf("rename it, or set target.active_column",
				"the column %q has the name of the active flag, and is not a boolean column of the source", f.Name)
		case f.From == r.SourceGeometry.Name:
			r.Geometry, r.GeometryAt = f, i
		default:
			r.Fields = append(r.Fields, f)
		}
		seen[f.Name] = true
	}
	if err := r.checkGeometry(); err != nil {
		return err
	}
	for _, part := range r.SourceKey {
		at := slices.IndexFunc(r.Fields, func(f Field) bool { return f.From == part.Name })
		if at < 0 {
			return fault.Permanentf("choose other columns as source.key", "the column %q cannot be a part of the key", part.Name)
		}
		// A key goes back and forth between the two tables, so its text must mean the same in both.
		c := r.Fields[at].Column
		if !r.Provisional && c.KeyType() != r.landed[part.Name].KeyType() && (!c.IsText() || !r.Owned && !r.landed[part.Name].IsText()) {
			return fault.Permanentf("give it the source's type in the target",
				"the key column %q is %s in the source and %s in the target", part.Name, part.Type, c.Type)
		}
		r.Key = append(r.Key, c)
	}
	for _, c := range r.source.Columns {
		used := c.Name == r.ActiveInput || mentions(r.GeometrySQL, c.Name) ||
			slices.ContainsFunc(fields, func(f Field) bool { return f.From == c.Name || mentions(f.Expression, c.Name) })
		if used && (r.GeometrySQL == "" || c.Name != computedName) {
			c.Identity = false
			r.Inputs = append(r.Inputs, Input{Column: c, Landed: r.landed[c.Name].Type})
		}
	}
	if r.hidden != nil && mentions(r.GeometrySQL, computedName) {
		r.Inputs = append(r.Inputs, *r.hidden)
	}
	return nil
}

// mentions errs towards yes: at worst a column is read and not used.
func mentions(sql, column string) bool {
	name := regexp.QuoteMeta(strings.ReplaceAll(column, `"`, `""`))
	return regexp.MustCompile(`(?i)(^|[^\pL\pN_])` + name + `($|[^\pL\pN_])`).MatchString(sql)
}

func (r *resolver) checkGeometry() error {
	srid := r.Definition.Target.SRID
	if !r.Geometry.IsSpatial() {
		return fault.Permanentf("make it a geometry", "the target's geometry column %q would be %s", r.Geometry.Name, r.Geometry.Type)
	}
	if shape, _ := r.Geometry.Shape(); shape.SRID != 0 && shape.SRID != srid {
		return fault.Permanentf(fmt.Sprintf("set target.srid to %d, or alter the column", shape.SRID),
			"the column %q of %s is %s, and target.srid is %d", r.Geometry.Name, r.Target, r.Geometry.Type, srid)
	}
	return nil
}

// checkCasts finds now what would otherwise fail every row.
func (r *resolver) checkCasts(ctx context.Context) error {
	for setting, srid := range map[string]int{"source.srid": r.Definition.Source.SRID, "target.srid": r.Definition.Target.SRID} {
		var known bool
		if err := r.db.QueryRow(ctx, "SELECT $1 = 0 OR $1 IN (SELECT srid FROM spatial_ref_sys)", srid).Scan(&known); err != nil {
			return err
		} else if !known {
			return fault.Permanentf("correct "+setting, "SRID %d is not in the target database's spatial_ref_sys", srid)
		}
	}
	for _, f := range r.Fields {
		if _, err := r.db.Conn().PgConn().Prepare(ctx, "", "SELECT "+f.Value()+"::"+f.Cast()+" FROM "+r.emptyRow(), nil); err != nil {
			return fault.WithRemedy(fmt.Errorf("the column %q: %w", f.Name, err), "convert it in transform.expressions")
		}
	}
	return nil
}
