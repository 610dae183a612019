package target

import (
	"fmt"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
)

// InsertActive is a statement that adds active rows, up to its FROM. It takes the SQL for
// the value of each field, for the geometry and for the batch key.
func (t *Table) InsertActive(value func(field int) string, geometry, batch string) string {
	columns := []string{pg.Name(t.Layout.Geometry.Name), pg.Name(t.Settings.BatchColumn)}
	values := []string{geometry + "::" + t.Layout.Geometry.Bare, batch + "::text"}
	for i, f := range t.Layout.Fields {
		columns, values = append(columns, pg.Name(f.Name)), append(values, value(i))
	}
	if t.Settings.Soft() {
		columns, values = append(columns, pg.Name(t.Settings.ActiveColumn)), append(values, "true")
	}
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s", t.Name(), strings.Join(columns, ", "), strings.Join(values, ", "))
}
