package target

import (
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// The queries here give active rows, with the columns that are written in their own types.

const writtenDelta = "georefresh_delta WHERE op IN ('insert', 'update', 'delete')"

// ActiveRows is a query of the table's.
func (t *Table) ActiveRows() string {
	columns := pg.List(t.Layout.Columns(), func(_ int, f layout.Field) string { return "t." + pg.Name(f.Name) })
	return fmt.Sprintf("SELECT %s FROM %s t WHERE %s", columns, t.Name(), t.active())
}

// ActiveRowsOnTrial is ActiveRows as if the delta had been written, once its rows are in the [Table.StandIn].
func (t *Table) ActiveRowsOnTrial() string {
	key := t.Layout.Key
	return fmt.Sprintf("%s AND (%s) NOT IN (SELECT %s FROM %s) UNION ALL %s",
		t.ActiveRows(), key.Columns("t"), key.Typed("key"), writtenDelta, t.StandIn().ActiveRows())
}

// OldRows is a query of those that the delta replaces or deletes.
func (t *Table) OldRows() string { return t.deltaRows("old") }

// NewRows is a query of those that the delta writes.
func (t *Table) NewRows() string { return t.deltaRows("new") }

// NewRowsAmong is NewRows for the delta's rows whose numbers are in an array.
func (t *Table) NewRowsAmong(numbers string) string {
	return t.NewRows() + " AND n = ANY (" + numbers + "::integer[])"
}

func (t *Table) deltaRows(side string) string {
	l := t.Layout
	columns := pg.List(l.Columns(), func(_ int, f layout.Field) string {
		if i := slices.Index(l.FieldNames(), f.Name); i >= 0 {
			return fmt.Sprintf("%s_vals[%d]::%s AS %s", side, i+1, f.Type, pg.Name(f.Name))
		}
		return fmt.Sprintf("%s_geom::geometry::%s AS %s", side, f.Bare, pg.Name(f.Name))
	})
	return fmt.Sprintf("SELECT %s FROM %s AND %s_active", columns, writtenDelta, side)
}

// IndexStandIn is the statement that gives the [Table.StandIn] a spatial index.
func (t *Table) IndexStandIn() string {
	return fmt.Sprintf("CREATE INDEX ON %s USING gist (%s)", t.StandIn().Name(), pg.Name(t.Layout.Geometry.Name))
}
