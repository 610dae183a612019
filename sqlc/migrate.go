package sqlc

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/georefresh/georefresh/internal/fault"
)

const (
	giveWayFor = time.Second
	turnPoll   = 100 * time.Millisecond
)

var errNotOurTurn = errors.New("another process is migrating")

// Migrate brings the state schema up to date. Many workers may call it at once, and
// others may be applying batches. It takes two of the pool's connections.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	return MigrateWith(ctx, pool, Migrations, slog.New(slog.DiscardHandler))
}

// MigrateWith is [Migrate] with some release's migrations, and says what it does and waits for.
func MigrateWith(ctx context.Context, pool *pgxpool.Pool, migrations fs.FS, log *slog.Logger) error {
	last := lastOf(migrations)
	for told := false; ; {
		version, err := Version(ctx, pool)
		if err != nil || version >= last {
			return err
		}
		pause := turnPoll
		switch err := tryMigrating(ctx, pool, migrations); {
		case err == nil:
			log.Info("the state schema is migrated", "from", version, "to", last)
			return nil
		case fault.Code(err) == pgerrcode.LockNotAvailable, fault.Code(err) == pgerrcode.DeadlockDetected:
			if pause = giveWayFor; !told {
				told = true
				log.Warn("a migration waits for a transaction that uses the state's tables, such as a large batch or a pg_dump")
			}
		case !errors.Is(err, errNotOurTurn):
			return fmt.Errorf("migrating the state schema: %w", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func tryMigrating(ctx context.Context, pool *pgxpool.Pool, migrations fs.FS) error {
	if _, err := pool.Exec(ctx, createSchema); err != nil {
		return err
	}
	db := sql.OpenDB(migrationConnector{stdlib.GetPoolConnector(pool)})
	db.SetMaxIdleConns(0)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations,
		goose.WithTableName("georefresh.migration"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	// goose's own lock belongs to a session, which a pooler hands from client to client. This one belongs to a
	// transaction beside the migration. Nobody queues for it, since that could take up a pooler's last connection.
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: beginIdle}, func(tx pgx.Tx) error {
		// Unlike Exec, a query would keep its snapshot, for which a concurrent index build waits.
		if taken, err := tx.Exec(ctx, "SELECT WHERE pg_try_advisory_xact_lock(1735552872)"); err != nil {
			return err
		} else if taken.RowsAffected() == 0 {
			return errNotOurTurn
		}
		_, err := provider.Up(ctx)
		return err
	})
}

const beginIdle = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0"

// IF NOT EXISTS would not do: it demands the right to create a schema, even
// where a DBA has made this one already.
const createSchema = LockSchema + `; DO $$ BEGIN
	IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'georefresh') THEN CREATE SCHEMA georefresh; END IF;
END $$`
