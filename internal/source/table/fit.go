package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// size is the SQL for the bytes of the row t. It reads no TOAST data, so a
// value that is not a string counts as it is stored, compressed or not.
func (t *Table) size() string {
	sql := "0::bigint"
	for _, c := range t.Layout.Inputs {
		measure := "pg_column_size"
		if c.IsText() || c.Bare == "bytea" {
			measure = "octet_length"
		}
		sql += fmt.Sprintf(" + coalesce(%s(t.%s), 0)", measure, pg.Name(c.Name))
	}
	return sql
}

// Fit implements [source.Reader].
func (t *Table) Fit(ctx context.Context, keys []string, bytes config.Bytes) (n int, err error) {
	err = t.Snapshot(ctx, func(tx pgx.Tx) error {
		n, err = t.FitIn(ctx, tx, keys, bytes)
		return err
	})
	return n, err
}

// FitIn is Fit within a snapshot.
func (t *Table) FitIn(ctx context.Context, tx pgx.Tx, keys []string, bytes config.Bytes) (n int, err error) {
	if len(keys) <= 1 || t.keysOnly() {
		return len(keys), nil
	}
	if fit, err := t.allFit(ctx, tx, keys, bytes); err != nil || fit {
		return len(keys), t.Explain(err)
	}
	join, args, err := t.lookup(ctx, tx, keys, source.Filter{})
	if err != nil {
		return 0, err
	}
	err = tx.QueryRow(ctx, fmt.Sprintf(`
		SELECT coalesce(max(n), 1) FROM (
			SELECT k.n, sum(%s) OVER (ORDER BY k.n) AS total
			FROM unnest($1::text[]) WITH ORDINALITY k(key, n) %s) sized
		WHERE total <= $%d::bigint`, t.size(), join, len(args)+1), append(args, int64(bytes))...).Scan(&n)
	return n, t.Explain(err)
}

// allFit answers the usual case in one pass over the key's index, at a third of the cost. It is false where it cannot tell.
func (t *Table) allFit(ctx context.Context, tx pgx.Tx, keys []string, bytes config.Bytes) (fit bool, err error) {
	key := t.Key()
	if !t.IsTable() || !t.Layout.KeyUnique || len(key) > 1 || strings.HasSuffix(key[0].Bare, "[]") {
		return false, nil
	}
	// The planner takes a subquery's array for a short one, and so does not scan the table.
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT coalesce(sum(%s), 0) <= $2::bigint FROM %s t WHERE %s = ANY (ARRAY(SELECT %s FROM unnest($1::text[]) key))",
		t.size(), t.layer(source.Filter{}), key.Columns("t"), key.Typed("key")), keys, int64(bytes)).Scan(&fit)
	return fit, err
}
