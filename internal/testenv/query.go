package testenv

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Exec runs SQL. Without args it may hold several statements.
func (db *DB) Exec(sql string, args ...any) {
	db.t.Helper()
	if len(args) > 0 {
		args = uncached(args)
	}
	_, err := db.Pool.Exec(context.Background(), sql, args...)
	db.check(sql, err)
}

// Int returns the integer that a query gives.
func (db *DB) Int(sql string, args ...any) int64 {
	db.t.Helper()
	var value int64
	db.check(sql, db.Pool.QueryRow(context.Background(), sql, uncached(args)...).Scan(&value))
	return value
}

// Text is [DB.Texts] for a query that gives exactly one row.
func (db *DB) Text(sql string, args ...any) string {
	db.t.Helper()
	values := db.Texts(sql, args...)
	if len(values) != 1 {
		db.check(sql, fmt.Errorf("got %d rows, want 1", len(values)))
	}
	return values[0]
}

// Texts returns the first column of each row, of any type, as psql shows it: a
// boolean is "t" or "f", and NULL is "".
func (db *DB) Texts(sql string, args ...any) []string {
	db.t.Helper()
	args = append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, uncached(args)...)
	rows, _ := db.Pool.Query(context.Background(), sql, args...)
	values, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		return string(row.RawValues()[0]), nil
	})
	db.check(sql, err)
	return values
}

// uncached keeps a statement out of pgx's cache, where it would go stale when the
// test alters a table.
func uncached(args []any) []any { return append([]any{pgx.QueryExecModeDescribeExec}, args...) }

func (db *DB) check(sql string, err error) {
	db.t.Helper()
	if err != nil {
		db.t.Fatalf("%v\nin: %s", err, sql)
	}
}
