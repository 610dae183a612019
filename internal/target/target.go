// Package target is all the SQL on a user's target table: it creates and
// alters the table, reads rows back, and writes them.
package target

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// Table is a pipeline's target.
type Table struct {
	Settings config.Target
	Layout   *layout.Layout
	// World is the [WorldOutline] for a table of a grid's cells, which may reach past that. It is "" for any other.
	World string

	window string // the condition that [Table.Narrow] adds
}

// Name is the table's name in SQL.
func (t *Table) Name() string { return t.Layout.Target.SQL() }

// active is the SQL for the flag of the row t.
func (t *Table) active() string {
	if !t.Settings.Soft() {
		return "true"
	}
	return "(t." + pg.Name(t.Settings.ActiveColumn) + " IS TRUE)"
}

// shape is the SQL for the geometry of the row t.
func (t *Table) shape() string { return "t." + pg.Name(t.Layout.Geometry.Name) + "::geometry" }

// row selects the row t in the form of the state schema.
func (t *Table) row() string {
	values := pg.List(t.Layout.Fields, func(_ int, f layout.Field) string { return "t." + pg.Name(f.Name) + "::text" })
	return fmt.Sprintf("%s AS active, ARRAY[%s] AS vals, %s::bytea AS geom, t.%s::text AS batch",
		t.active(), values, t.shape(), pg.Name(t.Settings.BatchColumn))
}

// Lookup is a lateral subquery of the row that has a key, with the columns
// active, vals, geom and batch. Its LIMIT keeps the planner to the key's index,
// however large the batch.
func (t *Table) Lookup(key string) string { return t.lookup(t.row(), key) }

// LookupChecked is Lookup with one more column, valid.
func (t *Table) LookupChecked(key string) string {
	return t.lookup(t.row()+", "+Valid(t.shape())+" AS valid", key)
}

func (t *Table) lookup(columns, key string) string {
	return fmt.Sprintf("LATERAL (SELECT %s FROM %s t WHERE %s LIMIT 1)", columns, t.Name(), t.hasKey(key))
}

// Valid is the SQL for whether a geometry may stand in a target. GEOS cannot
// judge a surface in three dimensions, so those pass.
func Valid(geometry string) string {
	return fmt.Sprintf(`CASE WHEN %[1]s IS NULL OR ST_GeometryType(%[1]s) IN ('ST_PolyhedralSurface', 'ST_Tin')
		THEN true ELSE ST_IsValid(%[1]s, 0) END`, geometry)
}

// Neighbours is a query of the active shapes within a distance of a geometry,
// in key order, but for the one that has a key. Nor has it those that a pipeline has
// written unsnapped: two of them would each move to where the other was.
func (t *Table) Neighbours(geometry, key string, distance float64, pipeline int32) string {
	settled := fmt.Sprintf(`(SELECT q.unsnapped FROM georefresh.queue q
		WHERE q.pipeline_id = %d AND left(q.key, 400) = left(%[2]s, 400) AND q.key = %[2]s LIMIT 1) IS NOT TRUE`,
		pipeline, t.Layout.Key.Text("t")+` COLLATE "default"`)
	if pipeline == 0 {
		settled = "true"
	}
	return fmt.Sprintf("SELECT %[1]s FROM %[2]s t WHERE %[3]s AND ST_DWithin(%[1]s, %[4]s, %[5]v) AND %[6]s AND %[8]s ORDER BY %[7]s",
		t.shape(), t.Name(), t.active(), geometry, distance, t.Layout.Key.Compare("t", "<>", key), t.Layout.Key.Columns("t"), settled)
}

// Inactive returns those of the keys that have no active row.
func (t *Table) Inactive(ctx context.Context, db pg.DB, keys []string) ([]string, error) {
	return pg.Values[string](ctx, db, "SELECT k.key FROM unnest($1::text[]) k(key) LEFT JOIN "+
		t.lookup(t.active()+" AS active", "k.key")+" t ON true WHERE t.active IS NOT TRUE", keys)
}

// IsEmpty reports whether the table has no row at all.
func (t *Table) IsEmpty(ctx context.Context, db pg.DB) (empty bool, err error) {
	err = db.QueryRow(ctx, "SELECT NOT EXISTS (SELECT FROM "+t.Name()+")").Scan(&empty)
	return empty, err
}

// Exists reports whether the table is there.
func (t *Table) Exists(ctx context.Context, db pg.DB) (exists bool, err error) {
	err = db.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", t.Name()).Scan(&exists)
	return exists, err
}

// Totals are what a pipeline keeps running count of.
type Totals struct {
	Active, Stored, Checksum int64
	Invalid                  int64
}

// Scan reads the whole table for its totals, and counts invalid shapes if asked to.
func (t *Table) Scan(ctx context.Context, db pg.DB, validity bool) (totals Totals, err error) {
	valid := "true"
	if validity {
		valid = Valid(t.shape())
	}
	err = db.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE active), count(*),
			georefresh.wrap(sum(georefresh.row_hash(vals, geom)) FILTER (WHERE active)),
			count(*) FILTER (WHERE active AND NOT valid)
		FROM (SELECT %s, %s AS valid FROM %s t) t`, t.row(), valid, t.Name()),
	).Scan(&totals.Active, &totals.Stored, &totals.Checksum, &totals.Invalid)
	return totals, err
}

// ActiveKeys returns the next keys of active rows after one, in the table's own order.
//
// where is SQL on the source's columns, which only those that arrive unchanged
// can answer. It and box may be empty.
func (t *Table) ActiveKeys(ctx context.Context, db pg.DB, after *string, limit int, where string, box config.Box) ([]string, error) {
	key := t.Layout.Key
	conditions, args := t.active()+" AND "+key.Whole("t"), []any{limit}
	if after != nil {
		conditions, args = conditions+" AND "+key.Compare("t", ">", "$2::text"), append(args, *after)
	}
	if box != nil {
		conditions += " AND " + pg.Overlaps(t.Layout.Geometry.Column, t.Settings.SRID, box)
	}
	from := t.Name() + " t"
	if where != "" {
		// The condition sits in a scope that has the source's names and no others.
		from = fmt.Sprintf("(SELECT georefresh_row, %s FROM %s georefresh_row) %s", t.asSource(), t.Name(), pg.Name(t.Layout.Source.Name))
		from = fmt.Sprintf("(SELECT (georefresh_row).* FROM %s WHERE %s) t", from, pg.Expression(where))
	}
	return pg.Values[string](ctx, db, fmt.Sprintf("SELECT %s AS georefresh_key FROM %s WHERE %s ORDER BY %s LIMIT $1",
		key.Text("t"), from, conditions, key.Columns("t")), args...)
}

// asSource lists the columns that are plain copies, under the source's names.
func (t *Table) asSource() string {
	var copies []layout.Field
	for _, f := range t.Layout.Fields {
		if f.Expression == "" {
			copies = append(copies, f)
		}
	}
	return pg.List(copies, func(_ int, f layout.Field) string { return pg.Name(f.Name) + " AS " + pg.Name(f.From) })
}
