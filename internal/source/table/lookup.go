package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// join joins the keys k.key to their rows t, whose columns are NULL if there is none.
func (t *Table) join(f source.Filter) string {
	if !t.Layout.KeyUnique { // there may be no index, and then one scan beats one for each key
		return t.joinAll(f, "true")
	}
	return t.joinEach(f)
}

func (t *Table) joinAll(f source.Filter, where string) string {
	return fmt.Sprintf("LEFT JOIN (SELECT * FROM %s t WHERE %s) t ON %s", t.layer(f), where, t.Key().Compare("t", "=", "k.key"))
}

// OFFSET 0 keeps the planner from scanning the table for a large batch.
func (t *Table) joinEach(f source.Filter) string {
	return fmt.Sprintf("LEFT JOIN LATERAL (SELECT * FROM %s t WHERE %s OFFSET 0) t ON true", t.layer(f), t.Key().Compare("t", "=", "k.key"))
}

// lookup is join for a list of keys, which is the first of the arguments that it returns.
//
// The planner takes no join into a GROUP BY or to a foreign server. It does take one
// key everywhere, and a list of constants nearly so. Only the plans tell which is cheaper.
func (t *Table) lookup(ctx context.Context, tx pgx.Tx, keys []string, f source.Filter) (join string, args []any, err error) {
	if t.IsTable() || t.Layout.KeyUnique {
		return t.join(f), []any{keys}, nil
	}
	among, lists, err := t.among(keys)
	if err != nil {
		return "", nil, err
	}
	const all = "SELECT t.* FROM unnest($1::text[]) k(key) "
	join, args = t.joinAll(f, among), append([]any{keys}, lists...)
	together, err := plan(ctx, tx, all+join, args...)
	if err != nil {
		return "", nil, t.Explain(err)
	}
	apart, err := plan(ctx, tx, all+t.joinEach(f), keys)
	if err == nil && apart.Cost < together.Cost {
		join, args = t.joinEach(f), args[:1]
	}
	return join, args, t.Explain(err)
}

// among is the SQL for "each part of t's key is that of one of the keys", with its arguments from $2.
func (t *Table) among(keys []string) (where string, lists []any, err error) {
	columns, types := make([][]*string, len(t.Key())), pgtype.NewMap()
	for _, key := range keys {
		var parts []*string
		if err := types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(key), &parts); err != nil {
			return "", nil, err
		}
		for i := range min(len(columns), len(parts)) {
			columns[i] = append(columns[i], parts[i])
		}
	}
	where = "true"
	for i, c := range t.Key() {
		if !strings.HasSuffix(c.Bare, "[]") { // there are no arrays of arrays
			lists = append(lists, pg.Array(columns[i]))
			where += fmt.Sprintf(" AND t.%s = ANY ($%d::%s[])", pg.Name(c.Name), len(lists)+1, c.KeyType())
		}
	}
	return where, lists, nil
}

// found is the SQL for "the join found a row".
func (t *Table) found() string { return t.Key().Whole("t") }

// EachPart passes on the keys that a query gives, up to 10,000 at a time.
func EachPart(ctx context.Context, tx pgx.Tx, query string, args []any, each func(keys []string) error) error {
	rows, err := tx.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	var key string
	var part []string
	_, err = pgx.ForEachRow(rows, []any{&key}, func() error {
		if part = append(part, key); len(part) < 10_000 {
			return nil
		}
		defer func() { part = nil }()
		return each(part)
	})
	if err != nil || len(part) == 0 {
		return err
	}
	return each(part)
}
