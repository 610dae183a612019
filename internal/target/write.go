package target

import (
	"fmt"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
)

// The statements here write the rows of georefresh_delta whose numbers are in
// $1. Those that leave a row behind mark it with the batch key in $2.

// rows reads those rows. Appending nothing to the array unpacks it once, where
// each subscript would do so again.
const rows = `(
	SELECT key, new_active, new_vals || '{}'::text[] AS new_vals, new_geom, old_geom IS DISTINCT FROM new_geom AS moved
	FROM georefresh_delta WHERE n = ANY ($1::integer[]) OFFSET 0) d`

// ByIndex is the statement to run before Update and Remove. For a large batch
// the planner would otherwise scan the table, whose cost grows with the table.
const ByIndex = "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off"

// AnyPlan undoes ByIndex.
const AnyPlan = "SET LOCAL enable_hashjoin TO DEFAULT; SET LOCAL enable_mergejoin TO DEFAULT"

type assignment struct{ column, value string }

func (t *Table) assignments(geometry string, update bool) []assignment {
	var all []assignment
	for i, f := range t.Layout.Fields {
		if !update || !f.Identity {
			all = append(all, assignment{f.Name, fmt.Sprintf("d.new_vals[%d]::%s", i+1, f.Cast())})
		}
	}
	all = append(all, assignment{t.Layout.Geometry.Name, geometry}, assignment{t.Settings.BatchColumn, "$2::text"})
	if t.Settings.Soft() {
		all = append(all, assignment{t.Settings.ActiveColumn, "d.new_active"})
	}
	return all
}

func (t *Table) newShape() string { return "d.new_geom::geometry::" + t.Layout.Geometry.Bare }

// Insert is the statement that adds rows.
func (t *Table) Insert() string {
	all := t.assignments(t.newShape(), false)
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", t.Name(),
		pg.List(all, func(_ int, a assignment) string { return pg.Name(a.column) }),
		pg.List(all, func(_ int, a assignment) string { return a.value }), rows)
}

// Update is the statement that changes rows, or flags them as deleted. A shape
// that has not moved is left as it is stored, which spares its TOAST and index.
func (t *Table) Update() string {
	geometry := fmt.Sprintf("CASE WHEN d.moved THEN %s ELSE t.%s END", t.newShape(), pg.Name(t.Layout.Geometry.Name))
	set := pg.List(t.assignments(geometry, true), func(_ int, a assignment) string { return pg.Name(a.column) + " = " + a.value })
	return strings.Join([]string{"UPDATE", t.Name(), "t SET", set, "FROM", rows, "WHERE", t.hasKey("d.key")}, " ")
}

// Remove is the statement that deletes rows for good. It has no $2.
func (t *Table) Remove() string {
	return fmt.Sprintf("DELETE FROM %s t USING %s WHERE %s", t.Name(), rows, t.hasKey("d.key"))
}
