package target

import (
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
)

// Time returns the field that target.time_column names. It has none while the layout is provisional.
func (t *Table) Time() (field layout.Field, found bool) { return t.Layout.Field(t.Settings.TimeColumn) }

// TimeIn is the SQL for the time in a row's values, such as the delta's new_vals, in the column's own type.
func (t *Table) TimeIn(values string) string {
	field, _ := t.Time()
	return fmt.Sprintf("%s[%d]::%s", values, slices.Index(t.Layout.FieldNames(), field.Name)+1, field.Type)
}

// CheckTime refuses a time column that is not written, or holds no time.
func (t *Table) CheckTime() error {
	field, found := t.Time()
	switch {
	case t.Settings.TimeColumn == "", t.Layout.Provisional:
		return nil
	case !found:
		return fault.Permanentf("correct target.time_column", "the pipeline writes no column %q to %s", t.Settings.TimeColumn, t.Layout.Target)
	case !slices.Contains([]string{"date", "timestamp without time zone", "timestamp with time zone"}, field.Bare):
		return fault.Permanentf("give it a type under source.columns or transform.types, or compute one under transform.expressions",
			"target.time_column %q is %s, and must be a date or a timestamp", field.Name, field.Type)
	}
	return nil
}
