package geopackage

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
)

// vet returns a table's columns, once it is sure that reading them runs none of
// the file's SQL, and that their pages are in order. A page that is linked
// twice or not at all would repeat or lose rows without an error.
func (f *file) vet(ctx context.Context, table string) (columns []column, err error) {
	const remedy = "export the layer anew, which makes a plain table of it"
	var plain bool
	err = f.conn.QueryRowContext(ctx, `
		SELECT type = 'table' AND sql LIKE 'CREATE TABLE %' FROM sqlite_schema
		WHERE name = ? COLLATE NOCASE AND lower(type) NOT IN ('index', 'trigger')`, table).Scan(&plain)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, fault.Permanentf("export it as a GeoPackage of features", "%s lacks the table %.100q", f.name, table)
	case err != nil:
		return nil, f.explain(ctx, err)
	case !plain:
		return nil, fault.Permanentf(remedy, "in %s, %.100q is a view or a virtual table, whose SQL is not run", f.name, table)
	}

	// Unlike the functions of these names, a PRAGMA cannot be shadowed by a table of the file's.
	err = f.query(ctx, "PRAGMA table_xinfo("+quote(table)+")", nil, func(rows *sql.Rows) error {
		const computedOnRead = 2
		var c column
		var declared string
		var key, hidden int
		if err := rows.Scan(new(any), &c.name, &declared, new(any), new(any), &key, &hidden); err != nil {
			return f.explain(ctx, err)
		} else if hidden == computedOnRead {
			return fault.Permanentf(remedy, "in %s, the column %.100q of %.100q is computed by SQL, which is not run", f.name, c.name, table)
		}
		c.declared, c.key = typeOf(declared), key > 0
		columns = append(columns, c)
		return nil
	})
	if err != nil {
		return nil, err
	}

	var verdict string
	if err = f.conn.QueryRowContext(ctx, "PRAGMA quick_check("+quote(table)+")").Scan(&verdict); err == nil && verdict != "ok" {
		err = errors.New(strings.Join(strings.Fields(verdict), " "))
	}
	return columns, f.explain(ctx, err)
}
