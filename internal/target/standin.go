package target

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

// StandIn is an empty temporary table with the target's types and its NOT NULL and
// CHECK constraints. It refuses the rows that are unfit by themselves.
func (t *Table) StandIn() *Table {
	l := *t.Layout
	l.Target = config.Table{Schema: "pg_temp", Name: "georefresh_stand_in"}
	return &Table{Settings: t.Settings, Layout: &l}
}

// CreateStandIn returns the statements that create it for one transaction. It lacks
// the columns that are not written, whose defaults may draw on a sequence.
func (t *Table) CreateStandIn(ctx context.Context, db pg.DB) ([]string, error) {
	relation, err := pg.Inspect(ctx, db, t.Layout.Target)
	if err != nil {
		return nil, err
	} else if relation == nil {
		return nil, fmt.Errorf("the target %s does not exist", t.Layout.Target)
	}
	name := t.StandIn().Name()
	statements := []string{fmt.Sprintf("CREATE TEMPORARY TABLE %s (LIKE %s INCLUDING CONSTRAINTS) ON COMMIT DROP", name, t.Name())}
	for _, c := range relation.Columns {
		_, written := t.Layout.Field(c.Name)
		if !written && c.Name != t.Settings.BatchColumn && (c.Name != t.Settings.ActiveColumn || !t.Settings.Soft()) {
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s DROP %s", name, pg.Name(c.Name)))
		}
	}
	return statements, nil
}
