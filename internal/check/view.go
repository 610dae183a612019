package check

import (
	"context"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source/table"
)

// ingredients lists what the source reads. What keeps it from that is the draft's to report.
func (c *pipelineChecker) ingredients(ctx context.Context) ([]table.Ingredient, error) {
	all, err := table.Ingredients(ctx, c.source.pool, c.settings.Source)
	if fault.IsPermanent(err) {
		return nil, nil
	}
	return all, err
}

// queryRights sees that the role can read what source.query names.
func (c *pipelineChecker) queryRights(ctx context.Context) error {
	ingredients, err := c.ingredients(ctx)
	if err != nil {
		return err
	}
	for _, i := range ingredients {
		var some bool // a query may need only some of the columns, which reading it will show
		if err := c.source.pool.QueryRow(ctx, "SELECT has_any_column_privilege($1::oid, 'SELECT')", i.OID).Scan(&some); err != nil {
			return err
		}
		if some || i.Under {
			continue
		}
		if err := c.needSelect(ctx, i.Table()); err != nil {
			return err
		}
	}
	return nil
}

// watchRights sees that the role can follow a changed row to its keys. That takes only
// the columns on the way, so a view can go on hiding the others.
func (c *pipelineChecker) watchRights(ctx context.Context, l *layout.Layout) error {
	for _, w := range l.Watched {
		if err := c.needColumns(ctx, w.Table, w.Columns.Names()); err != nil {
			return err
		}
		if w.Via != nil {
			if err := c.needColumns(ctx, l.Watched[w.Via[0]].Table, w.Match); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *pipelineChecker) needColumns(ctx context.Context, name config.Table, columns []string) error {
	t, err := c.source.table(ctx, name)
	if err != nil || t == nil {
		return err
	}
	closed, err := pg.Values[string](ctx, c.source.pool,
		"SELECT name FROM unnest($2::text[]) name WHERE NOT has_column_privilege($1::oid, name, 'SELECT')", t.OID, columns)
	if err != nil {
		return err
	}
	if len(closed) > 0 {
		c.source.grant("SELECT ("+pg.List(closed, func(_ int, column string) string { return pg.Name(column) })+")", name.SQL())
		c.lacksf("the role %s has no SELECT on %s of the watched table %s", c.source.role, pg.Quoted(closed), name)
	}
	return c.needAccess(ctx, c.source, t)
}

// hosts names the tables that the capture goes onto, and those of them that the role does not own.
func (c *pipelineChecker) hosts(ctx context.Context, l *layout.Layout) (all, foreign string, err error) {
	tables := []config.Table{l.Source}
	if len(l.Watched) > 0 {
		tables = nil
	}
	for _, w := range l.Watched {
		if !slices.Contains(tables, w.Table) {
			tables = append(tables, w.Table)
		}
	}
	var names, others []string
	for _, name := range tables {
		t, err := c.source.table(ctx, name)
		if err != nil || t == nil {
			return "", "", err
		}
		if names = append(names, name.String()); !t.Owner {
			others = append(others, name.String())
		}
	}
	return strings.Join(names, ", "), strings.Join(others, ", "), nil
}
