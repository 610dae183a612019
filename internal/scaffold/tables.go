package scaffold

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

// Table is a table or a view that could be a source.
type Table struct {
	Table config.Table `json:"table"`
	// Geometry has each spatial column's name and type.
	Geometry []string `json:"geometry"`
	// Rows is the planner's estimate, and -1 where it has none.
	Rows int64 `json:"estimated_rows"`
}

// Tables lists the source database's spatial tables and views, but for partitions and
// those that belong to an extension.
func Tables(ctx context.Context, o Options) ([]Table, error) {
	db, err := connect(ctx, o.sourceURL())
	if err != nil {
		return nil, err
	}
	defer db.Close()

	type row struct {
		Schema, Name string
		Geometry     []string
		Rows         int64
	}
	rows, err := pg.Structs[row](ctx, db, `
		WITH RECURSIVE spatial(oid) AS (
			SELECT oid FROM pg_type WHERE typname IN ('geometry', 'geography') AND typtype = 'b'
			UNION SELECT domain.oid FROM spatial JOIN pg_type domain ON domain.typbasetype = spatial.oid)
		SELECT n.nspname, c.relname,
			array_agg(format('%I %s', a.attname, format_type(a.atttypid, a.atttypmod)) ORDER BY a.attnum), c.reltuples::bigint
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_attribute a ON a.attrelid = c.oid AND a.atttypid IN (SELECT oid FROM spatial)
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relpersistence <> 't'
		  AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e'))
		GROUP BY n.nspname, c.relname, c.reltuples ORDER BY 1, 2`)
	tables := make([]Table, len(rows))
	for i, r := range rows {
		tables[i] = Table{Table: config.Table{Schema: r.Schema, Name: r.Name}, Geometry: r.Geometry, Rows: r.Rows}
	}
	return tables, err
}
