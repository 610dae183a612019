package target

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/pg"
)

// Span is the keys above After and up to Last, in the table's own order. Either end may be open.
type Span struct{ After, Last *string }

// Digest stands for a set of rows, in whatever order.
type Digest struct{ Rows, Sum int64 }

// within is the SQL for "the row t is active and in the span $1 to $2".
func (t *Table) within(s Span) string {
	key := t.Layout.Key
	end := func(bound *string, operator, value string) string {
		if bound == nil {
			return value + " IS NULL"
		}
		return key.Compare("t", operator, value)
	}
	return fmt.Sprintf("%s AND %s AND %s AND %s", t.active(), key.Whole("t"), end(s.After, ">", "$1::text"), end(s.Last, "<=", "$2::text"))
}

// Digest counts and hashes a span's active rows.
func (t *Table) Digest(ctx context.Context, db pg.DB, s Span) (d Digest, err error) {
	err = db.QueryRow(ctx, fmt.Sprintf(
		"SELECT count(*), georefresh.wrap(sum(georefresh.row_hash(vals, geom))) FROM (SELECT %s FROM %s t WHERE %s) t",
		t.row(), t.Name(), t.within(s)), s.After, s.Last).Scan(&d.Rows, &d.Sum)
	return d, err
}

// KeysIn returns the first keys of a span's active rows.
func (t *Table) KeysIn(ctx context.Context, db pg.DB, s Span, limit int) ([]string, error) {
	key := t.Layout.Key
	return pg.Values[string](ctx, db, fmt.Sprintf("SELECT %s AS georefresh_key FROM %s t WHERE %s ORDER BY %s LIMIT $3",
		key.Text("t"), t.Name(), t.within(s), key.Columns("t")), s.After, s.Last, limit)
}

// Sort puts keys in the table's order, and leaves out those with a NULL in them.
func (t *Table) Sort(ctx context.Context, db pg.DB, keys []string) ([]string, error) {
	key := t.Layout.Key
	// The union with no row of the table lends the keys its collations.
	return pg.Values[string](ctx, db, fmt.Sprintf(`
		SELECT t.georefresh_key FROM (
			SELECT NULL AS georefresh_key, %[1]s FROM %[2]s t WHERE false
			UNION ALL SELECT k, %[3]s FROM unnest($1::text[]) k) t
		WHERE %[4]s ORDER BY %[1]s`, key.Columns("t"), t.Name(), key.Typed("k"), key.Whole("t")), keys)
}
