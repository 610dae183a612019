package check

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source/table"
)

// ingredients lists what a source reads. What keeps it from that is the draft's to report.
func (c *pipelineChecker) ingredients(ctx context.Context, settings config.Source) ([]table.Ingredient, error) {
	all, err := table.Ingredients(ctx, c.source.pool, settings)
	if fault.IsPermanent(err) {
		return nil, nil
	}
	return all, err
}

// queryRights sees that the role can run a query. Rights on some columns may do, so it is tried first.
func (c *pipelineChecker) queryRights(ctx context.Context, query string) error {
	settings := config.Source{Query: query}
	err := pg.Read(ctx, c.source.pool, func(tx pgx.Tx) error {
		return pg.ExecAll(ctx, tx, "SELECT FROM "+layout.From(settings)+" LIMIT 0")
	})
	if fault.Code(err) != pgerrcode.InsufficientPrivilege { // any other fault is the draft's to report
		return nil
	}
	ingredients, err := c.ingredients(ctx, settings)
	for _, i := range ingredients {
		if err == nil && !i.Under {
			err = c.needSelect(ctx, i.Table())
		}
	}
	return err
}

// watchRights sees that the role can follow a changed row to its keys. That takes only
// the columns on the way, so a view can go on hiding the others.
func (c *pipelineChecker) watchRights(ctx context.Context, l *layout.Layout) error {
	for _, w := range l.Watched {
		err := c.needColumns(ctx, w.Table, w.Columns.Names())
		switch {
		case err != nil:
		case w.Via != nil:
			err = c.needColumns(ctx, l.Watched[w.Via[0]].Table, w.Match)
		case w.Query != "":
			err = c.queryRights(ctx, w.Over("SELECT "+pg.List(w.Columns, func(_ int, c pg.Column) string { return "NULL::" + c.Type + " AS " + pg.Name(c.Name) })))
		}
		if err != nil {
			return err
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
