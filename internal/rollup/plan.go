package rollup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// Plan holds a rollup's settings against the target's layout and the regions. It leaves nothing behind, and needs no target.
func (k Keeper) Plan(ctx context.Context, settings config.Rollup) (*Rollup, error) {
	r := &Rollup{Settings: settings, Table: settings.Table, TargetSRID: k.Target.Settings.SRID}
	err := k.attempt(ctx, func() error {
		for _, step := range []func(context.Context, *Rollup) error{k.planNames, k.planPlace, k.planGroups, k.planMeasures, k.planWorld, k.planReads} {
			if err := step(ctx, r); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, fault.WithRemedy(fmt.Errorf("the rollup %s: %w", settings.Table, err), "correct it in the configuration, where its SQL sees the columns that the pipeline writes")
	}
	return r, nil
}

func (k Keeper) planNames(ctx context.Context, r *Rollup) (err error) {
	if r.Table, err = k.resolve(ctx, r.Table); err != nil {
		return err
	}
	columns, err := k.columnsOf(ctx, k.Target.Name())
	r.Collations = map[string]string{}
	for _, c := range columns {
		if f, written := k.Target.Layout.Field(c.Name); written && f.Bare == c.Bare && c.Collation != "" {
			r.Collations[c.Name] = c.Collation
		}
	}
	return err
}

// resolve gives a table the schema that it is in, or would be made in.
func (k Keeper) resolve(ctx context.Context, table config.Table) (config.Table, error) {
	if table.Schema != "" {
		return table, nil
	}
	err := k.Tx.QueryRow(ctx, `SELECT coalesce(
		(SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass($1)), current_schema(), 'public')`,
		table.SQL()).Scan(&table.Schema)
	return table, err
}

func column(name, typ, bare string) Column {
	return Column{Column: pg.Column{Name: name, Type: typ, Bare: bare}}
}

func (k Keeper) planPlace(ctx context.Context, r *Rollup) error {
	kind := "MultiPolygon"
	if r.Settings.Regions != nil {
		source, err := k.findRegions(ctx, r.Settings.Regions)
		if err != nil {
			return err
		}
		r.Groups, r.Carried, r.SRID = []Column{source.key}, source.carried, r.TargetSRID
	}
	if grid := r.Settings.Grid; grid != nil {
		r.Groups = append(r.Groups, column(config.RollupCellI, "integer", "integer"), column(config.RollupCellJ, "integer", "integer"))
		kind, r.SRID = "Polygon", grid.SRID
		if known, err := pg.Values[int](ctx, k.Tx, "SELECT srid FROM spatial_ref_sys WHERE srid = $1", grid.SRID); err != nil {
			return err
		} else if len(known) == 0 {
			return fault.Permanentf("correct grid.srid", "spatial_ref_sys has no SRID %d", grid.SRID)
		}
	}
	if r.Settings.HasGeometry() {
		r.Geometry = new(column(config.RollupGeometry, fmt.Sprintf("geometry(%s,%d)", kind, r.SRID), "geometry"))
	}
	return nil
}

func (k Keeper) planGroups(ctx context.Context, r *Rollup) error {
	groups := r.Settings.GroupBy
	if t := r.Settings.Time; t != nil {
		sql, err := bucketOf(t, k.Target.Layout)
		if err != nil {
			return err
		}
		if _, err := k.Tx.Exec(ctx, "SELECT now() AT TIME ZONE coalesce(nullif($1, ''), 'UTC')", t.Zone); err != nil {
			return err
		}
		groups = append(config.Expressions{{Name: t.As, SQL: sql}}, groups...)
	}
	for _, g := range groups {
		c, err := k.steady(ctx, r, g.SQL, " ORDER BY 1") // which fails for a type that no index can hold
		if err != nil {
			return fmt.Errorf("the column %q: %w", g.Name, err)
		}
		c.Name = g.Name
		r.Groups, r.Expressions = append(r.Groups, c), append(r.Expressions, g.SQL)
	}
	return nil
}

func (k Keeper) planMeasures(ctx context.Context, r *Rollup) error {
	for _, e := range r.Settings.Measures {
		m, err := k.planMeasure(ctx, r, e.SQL)
		if err != nil {
			return fmt.Errorf("the column %q: %w", e.Name, err)
		}
		m.Name = e.Name
		r.Measures = append(r.Measures, m)
	}
	return nil
}

func (k Keeper) planMeasure(ctx context.Context, r *Rollup, sql string) (m Measure, err error) {
	call, err := config.ParseMeasure(sql)
	if err != nil {
		return m, fault.Permanentf("correct it", "%w", err)
	}
	value := pg.Expression(call.Argument)
	if call.Argument == "*" {
		value = "1"
	} else if call.Function == config.Count { // only whether it is NULL need be carried about
		value = "nullif(num_nonnulls(" + value + "), 0)"
	}
	if call.Filter != "" {
		value = "CASE WHEN " + pg.Expression(call.Filter) + " THEN " + value + " END"
	}
	m.Function = call.Function
	if m.Input, err = k.input(ctx, r, value); err != nil {
		return m, err
	}
	if m.Column, err = k.typeOf(ctx, r, strings.TrimSpace(sql), "", nil); err != nil {
		return m, err
	}
	switch in := &r.Inputs[m.Input]; m.Function {
	case config.Min, config.Max:
		in.Ranked = true
	case config.Sum, config.Avg:
		if in.Summed = true; !in.summable() {
			return m, fault.Permanentf("cast it to numeric", "%s takes numbers and intervals, and this is %s", m.Function, in.Type)
		}
		if in.Bare == numeric {
			if m.Scale, err = k.input(ctx, r, "scale("+value+")"); err == nil {
				r.Inputs[m.Scale].Ranked = true
			}
		}
	}
	return m, err
}

// input returns the position of the input with that SQL, which it adds if need be.
func (k Keeper) input(ctx context.Context, r *Rollup, sql string) (int, error) {
	if i := slices.IndexFunc(r.Inputs, func(in Input) bool { return in.SQL == sql }); i >= 0 {
		return i, nil
	}
	c, err := k.steady(ctx, r, sql, "")
	r.Inputs = append(r.Inputs, Input{Column: c, SQL: sql})
	return len(r.Inputs) - 1, err
}
