// Package pg is the PostgreSQL plumbing that sources, targets and the state
// share: pools, transactions with fixed settings, quoting and the catalog.
package pg

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/fault"
)

// DB is a pool, a connection or a transaction.
type DB interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Open returns a pool of at most size connections. It connects on first use.
func Open(url string, size int) (*pgxpool.Pool, error) {
	c, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fault.Permanentf("correct it in the configuration", "a database's URL cannot be read")
	}
	c.MaxConns = int32(size)
	c.MaxConnIdleTime = 2 * time.Minute

	conn := c.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = 10 * time.Second
	}
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "georefresh"
	}
	conn.RuntimeParams["client_encoding"] = "UTF8"
	// Batches vary from one row to millions, so a cached plan would often be
	// the wrong one. Unnamed statements also pass through any pooler.
	if conn.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	// Without a cancel request, the server would finish an abandoned statement
	// and keep its locks until then.
	conn.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &canceller{conn: c}
	}
	return pgxpool.NewWithConfig(context.Background(), c)
}

// Pooled reports whether a pooler stands before the server. Each transaction may then get another session,
// and what it leaves there falls to other clients. A pooler shows by the process ID that it makes up.
func Pooled(ctx context.Context, conn *pgx.Conn) (bool, error) {
	var pid int64
	err := conn.QueryRow(ctx, "SELECT pg_backend_pid()").Scan(&pid)
	return pid != int64(conn.PgConn().PID()), err
}

// TextSettings make each value's text exact, and the same on every server and
// for every role. Keys, comparisons and checksums all rest on that text.
var TextSettings = []string{
	"timezone = 'UTC'",
	"datestyle = 'ISO, MDY'",
	"intervalstyle = 'postgres'",
	"extra_float_digits = 3",
	"bytea_output = 'hex'",
	"lc_monetary = 'C'",
}

var settings = "; SET LOCAL " + strings.Join(append([]string{
	// A row that a policy hides would look deleted; this makes it an error.
	"row_security = off",
	// PostGIS's cost estimates set off compilation that takes longer than the batch.
	"jit = off",
	"lock_timeout = '30s'",
	// A limit that is meant for the application would fail a large step on every retry. Temporal bounds each step.
	"statement_timeout = 0",
	"array_nulls = on",
	"xmloption = content",
}, TextSettings...), "; SET LOCAL ")

// Write runs fn in a transaction, and commits unless fn fails. The server ends
// the transaction if its worker freezes, so that others get its locks.
func Write(ctx context.Context, db *pgxpool.Pool, fn func(pgx.Tx) error) error {
	return begin(ctx, db, "READ COMMITTED", "20s", fn)
}

// Read runs fn on one snapshot, which the first query takes. fn may talk to
// another server between its statements.
func Read(ctx context.Context, db *pgxpool.Pool, fn func(pgx.Tx) error) error {
	return begin(ctx, db, "REPEATABLE READ READ ONLY", "30min", fn)
}

// WriteOnSnapshot is [Read] for a transaction that also adds rows to a table.
func WriteOnSnapshot(ctx context.Context, db *pgxpool.Pool, fn func(pgx.Tx) error) error {
	return begin(ctx, db, "REPEATABLE READ", "30min", fn)
}

func begin(ctx context.Context, db *pgxpool.Pool, mode, idle string, fn func(pgx.Tx) error) error {
	query := fmt.Sprintf("BEGIN ISOLATION LEVEL %s; SET LOCAL idle_in_transaction_session_timeout = '%s'%s", mode, idle, settings)
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{BeginQuery: query}, fn)
}

// BriefLocks is the statement to run before DDL on a user's table. Their
// queries queue behind a waiting lock, so it is better to give up and retry.
const BriefLocks = "SET LOCAL lock_timeout = '2s'"

// ExecAll runs statements in order, up to the first that fails.
func ExecAll(ctx context.Context, db DB, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Values returns the only column of a query's rows.
func Values[T any](ctx context.Context, db DB, sql string, args ...any) ([]T, error) {
	rows, err := db.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// Structs returns a query's rows, with each column in the field at its position.
func Structs[T any](ctx context.Context, db DB, sql string, args ...any) ([]T, error) {
	rows, err := db.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
