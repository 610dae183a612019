package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
)

// viewComment marks a view as ours. One of the same name without it is the
// user's own, and is left alone.
const viewComment = "The active rows of a table that georefresh keeps."

// view returns the statements that keep <table>_active in step, to run before
// and after the table is altered. A view cannot stay while its columns are
// converted or dropped, so then it is made anew, with its grants.
func (t *Table) view(ctx context.Context, db pg.DB, columns []pg.Column, reshaped, grown bool) (before, after []string, err error) {
	name := pg.Name(t.Layout.Target.Schema, t.Layout.Target.Name+"_active")
	var ours bool
	var grants []string
	err = db.QueryRow(ctx, `
		SELECT coalesce(obj_description(c.oid, 'pg_class') = $2, false),
			ARRAY(SELECT format('GRANT %s ON %s TO %s%s', a.privilege_type, $1::text,
					CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END,
					CASE WHEN a.is_grantable THEN ' WITH GRANT OPTION' END)
				FROM aclexplode(c.relacl) a WHERE a.grantee <> c.relowner)
		FROM pg_class c WHERE c.oid = to_regclass($1::text)`, name, viewComment).Scan(&ours, &grants)
	missing := errors.Is(err, pgx.ErrNoRows)
	if !missing && (err != nil || !ours) {
		return nil, nil, err
	}

	shown := slices.DeleteFunc(slices.Clone(columns), func(c pg.Column) bool {
		return c.Name == t.Settings.ActiveColumn || c.Name == t.Settings.BatchColumn
	})
	create := fmt.Sprintf("CREATE OR REPLACE VIEW %s AS SELECT %s FROM %s WHERE %s", name,
		pg.List(shown, func(_ int, c pg.Column) string { return pg.Name(c.Name) }), t.Name(), pg.Name(t.Settings.ActiveColumn))
	comment := fmt.Sprintf("COMMENT ON VIEW %s IS %s", name, pg.Literal(viewComment))
	if !missing && reshaped {
		before = []string{"DROP VIEW " + name}
	}
	switch {
	case !t.Settings.Soft():
	case missing, reshaped:
		after = append([]string{create, comment}, grants...)
	case grown:
		after = []string{create}
	}
	return before, after, nil
}
