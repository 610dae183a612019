package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ReadWithin is [Read] for a caller that somebody waits on. The server ends a
// statement that takes longer than limit, and a wait for a lock sooner, so that
// the two can be told apart. Parallel workers would take longer to start than most such reads.
func ReadWithin(ctx context.Context, db *pgxpool.Pool, limit time.Duration, fn func(pgx.Tx) error) error {
	query := fmt.Sprintf(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY%s;
		SET LOCAL idle_in_transaction_session_timeout = '1min'; SET LOCAL max_parallel_workers_per_gather = 0;
		SET LOCAL lock_timeout = %d; SET LOCAL statement_timeout = %d`, settings, limit.Milliseconds()/2, limit.Milliseconds())
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{BeginQuery: query}, fn)
}
