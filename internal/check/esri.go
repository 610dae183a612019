package check

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source/table"
)

// versioned warns of the tables that an Esri geodatabase keeps versions of. Read as they are, they give the wrong map.
func (c *pipelineChecker) versioned(ctx context.Context) error {
	ingredients, err := c.ingredients(ctx, c.settings.Source)
	if err != nil {
		return err
	}
	for _, i := range ingredients {
		columns, err := pg.Columns(ctx, c.source.pool, i.OID)
		if err != nil {
			return err
		}
		// A view or a query over such a table may well pick the right rows.
		if len(ingredients) == 1 && c.settings.Source.Query == "" && isBranchVersioned(columns) {
			c.notef(Warning, "%s has Esri's branch versioning, and so a row for every edit in every version; for the default version's features, "+
				"set source.key to [objectid] and source.query to SELECT * FROM (SELECT DISTINCT ON (objectid) * FROM %[1]s WHERE gdb_branch_id = 0 "+
				"ORDER BY objectid, gdb_from_date DESC) latest WHERE gdb_is_delete = 0, with `capture: snapshot`", i.Table())
		}
		if err := c.deltaTables(ctx, i, ingredients); err != nil {
			return err
		}
	}
	return nil
}

func isBranchVersioned(columns []pg.Column) bool {
	return !slices.ContainsFunc([]string{"gdb_branch_id", "gdb_from_date", "gdb_is_delete"}, func(name string) bool {
		_, found := pg.Find(columns, name)
		return !found
	})
}

// deltaTables notices traditional versioning, which puts edits into the tables a<id> and
// d<id> beside the base table. A source that reads those too is the versioned view itself.
func (c *pipelineChecker) deltaTables(ctx context.Context, base table.Ingredient, read []table.Ingredient) error {
	registry, err := c.source.table(ctx, config.Table{Schema: "sde", Name: "sde_table_registry"})
	if err != nil || registry == nil || !registry.Select {
		return err
	}
	if schema, err := c.source.schema(ctx, registry.Schema); err != nil || !schema.use {
		return err
	}
	adds, deletes, view := config.Table{Schema: base.Schema}, config.Table{Schema: base.Schema}, config.Table{Schema: base.Schema}
	err = c.source.pool.QueryRow(ctx, `
		SELECT a.relname, d.relname, coalesce(lower(r.imv_view_name), '')
		FROM sde.sde_table_registry r JOIN pg_namespace n ON n.nspname = lower(r.schema)
		JOIN pg_class a ON a.relnamespace = n.oid AND a.relname = 'a' || r.registration_id
		JOIN pg_class d ON d.relnamespace = n.oid AND d.relname = 'd' || r.registration_id
		WHERE n.nspname = $1 AND lower(r.table_name) = $2`, base.Schema, base.Name).Scan(&adds.Name, &deletes.Name, &view.Name)
	if errors.Is(err, pgx.ErrNoRows) || slices.ContainsFunc(read, func(i table.Ingredient) bool { return i.Table() == adds }) {
		return nil
	} else if err != nil {
		return err
	}
	remedy := "enable SQL access to it in ArcGIS, and read the versioned view which that makes"
	if view.Name != "" {
		remedy = "read its versioned view " + view.String()
	}
	c.notef(Warning, "%s is versioned by an Esri geodatabase, so edits go to %s and %s, and may never reach it; %s, with `capture: snapshot`",
		base.Table(), adds, deletes, remedy)
	return nil
}
