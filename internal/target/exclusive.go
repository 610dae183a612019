package target

import (
	"context"

	"github.com/georefresh/georefresh/internal/pg"
)

// Exclusive lists the columns whose values can put one row in another's way: those that a unique
// index or an exclusion constraint depends on, unless it has the whole key, which no two rows share.
func (t *Table) Exclusive(ctx context.Context, db pg.DB) ([]string, error) {
	return pg.Values[string](ctx, db, `
		SELECT DISTINCT a.attname::text
		FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid
		WHERE (i.indrelid = $1::regclass OR i.indrelid IN (SELECT relid FROM pg_partition_tree($1::regclass)))
		  AND (i.indisexclusion OR i.indisunique AND NOT $2::text[] <@ ARRAY(
			SELECT k.attname::text FROM pg_attribute k WHERE k.attrelid = i.indrelid AND k.attnum = ANY (i.indkey[0:i.indnkeyatts - 1])))
		  AND (a.attnum = ANY (i.indkey) OR a.attnum IN (
			SELECT d.refobjsubid FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = i.indexrelid AND d.refobjid = i.indrelid))`,
		t.Name(), t.Layout.Key.Names())
}
