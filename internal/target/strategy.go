package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// CheckParts refuses a target.replace_by that is not written, or is the geometry.
func (t *Table) CheckParts() error {
	if name := t.Settings.ReplaceBy; name != "" && !t.Layout.Provisional && !slices.Contains(t.Layout.FieldNames(), name) {
		return fault.Permanentf("name one of "+pg.Quoted(t.Layout.FieldNames())+" as target.replace_by, or compute it under transform.expressions",
			"the pipeline writes no attribute %q to %s", name, t.Layout.Target)
	}
	return nil
}

// Part returns the field that target.replace_by names.
func (t *Table) Part() layout.Field {
	field, _ := t.Layout.Field(t.Settings.ReplaceBy)
	return field
}

// PartIn is the SQL for the text of the part in a row's values.
func (t *Table) PartIn(values string) string {
	return fmt.Sprintf("%s[%d]", values, slices.Index(t.Layout.FieldNames(), t.Settings.ReplaceBy)+1)
}

// KeysOfPart is a query of the keys of the active rows in a part, given the SQL for its text. NULL is a part too.
func (t *Table) KeysOfPart(text string) string {
	part := t.Part()
	rows := fmt.Sprintf("SELECT %s AS key FROM %s t WHERE %s AND %s AND t.%s", t.Layout.Key.Text("t"), t.Name(), t.active(), t.Layout.Key.Whole("t"), pg.Name(part.Name))
	return fmt.Sprintf("%[1]s = %[2]s::%[3]s UNION ALL %[1]s IS NULL AND %[2]s IS NULL", rows, text, part.KeyType())
}

// Expiring reports whether rows expire, which none does before the source's columns are known.
func (t *Table) Expiring() bool { return t.Settings.Expires() && !t.Layout.Provisional }

// TooOld is the SQL for "a row of that time has expired by then". It needs the time zone UTC.
func (t *Table) TooOld(time, then string) string {
	return fmt.Sprintf("%s < %s - interval '%d microseconds'", time, then, t.Settings.ExpireAfter.Microseconds())
}

// ExpiredKeys is a query of the keys of the active rows that have expired by a time, the oldest first.
func (t *Table) ExpiredKeys(then string) string {
	time := "t." + pg.Name(t.Settings.TimeColumn)
	return fmt.Sprintf("SELECT %s AS key FROM %s t WHERE %s AND %s AND %s ORDER BY %s",
		t.Layout.Key.Text("t"), t.Name(), t.active(), t.Layout.Key.Whole("t"), t.TooOld(time, then), time)
}

// strategyIndexes returns the statements that let expired rows and parts be found without a scan.
// Soft-deleted rows are left out of the indexes, or each look would pass over all that have ever gone.
func (t *Table) strategyIndexes(existing []pg.Index) (statements []string) {
	var columns []string
	if t.Expiring() {
		columns = append(columns, t.Settings.TimeColumn)
	}
	if t.Settings.Replaces() && !t.Layout.Provisional {
		columns = append(columns, t.Settings.ReplaceBy)
	}
	for _, column := range slices.Compact(columns) {
		if slices.ContainsFunc(existing, func(i pg.Index) bool { return i.Method == "btree" && i.Columns[0] == column && t.coversActive(i) }) {
			continue
		}
		statement := fmt.Sprintf("CREATE INDEX ON %s (%s)", t.Name(), pg.Name(column))
		if t.Settings.Soft() {
			statement += " WHERE " + pg.Name(t.Settings.ActiveColumn) + " IS TRUE"
		}
		statements = append(statements, statement)
	}
	return statements
}

// coversActive reports whether an index has just the active rows.
func (t *Table) coversActive(i pg.Index) bool {
	if !t.Settings.Soft() {
		return i.Where == ""
	}
	flag := strings.TrimSuffix(strings.TrimPrefix(i.Where, "("), " IS TRUE)")
	return flag != i.Where && (flag == t.Settings.ActiveColumn || flag == pg.Name(t.Settings.ActiveColumn))
}
