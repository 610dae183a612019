// Package sqlc is georefresh's state schema: its migrations, its queries, and
// the code that sqlc generates from them.
//
// It is no part of the public API, and changes with the schema.
package sqlc

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// CreateDelta is the statement that creates the temporary table which the
// queries of delta.sql work on.
//
//go:embed delta.sql
var CreateDelta string

// The tables of staged rows: the one that Apply commits from, and a temporary
// twin for rows that are only compared with the target, as stage 0.
const (
	StageRows = "georefresh.stage_row"
	TrialRows = "pg_temp.georefresh_trial_row"
)

// CreateTrialRows is the statement that creates [TrialRows].
const CreateTrialRows = "CREATE TEMPORARY TABLE " + TrialRows + " (LIKE " + StageRows + " INCLUDING STORAGE) ON COMMIT DROP"

// SchemaVersion is the number of the last migration.
var SchemaVersion = func() int64 {
	files, _ := migrations.ReadDir("migrations")
	version, err := goose.NumericComponent(files[len(files)-1].Name())
	if err != nil {
		panic(err)
	}
	return version
}()

// Version returns the last migration that the database has had, or 0.
func Version(ctx context.Context, db DBTX) (version int64, err error) {
	var exists bool
	err = db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'georefresh' AND tablename = 'migration')`).Scan(&exists)
	if err != nil || !exists {
		return 0, err
	}
	err = db.QueryRow(ctx, "SELECT coalesce(max(version_id), 0) FROM georefresh.migration").Scan(&version)
	return version, err
}

// Migrate brings the state schema up to date. Many workers may call it at once.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	if version, err := Version(ctx, pool); err != nil || version >= SchemaVersion {
		return err
	}
	if _, err := pool.Exec(ctx, createSchema); err != nil {
		return err
	}

	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer func() { _ = db.Close() }()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName("georefresh.migration"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	for {
		// goose's own lock belongs to a session, which a pooler hands from client to client. This one belongs to a
		// transaction beside the migration. Nobody queues for it, since that could take up a pooler's last connection.
		var ours bool
		err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: beginIdle}, func(tx pgx.Tx) error {
			if err := tx.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock(1735552872)").Scan(&ours); err != nil || !ours {
				return err
			}
			_, err := provider.Up(ctx)
			return err
		})
		if err != nil {
			return fmt.Errorf("migrating the state schema: %w", err)
		} else if ours {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

const beginIdle = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0"

// LockSchema is the statement that makes those who create things in the schema
// "georefresh" take turns, until the transaction ends.
const LockSchema = "SELECT pg_advisory_xact_lock(1735552873)"

// IF NOT EXISTS would not do: it demands the right to create a schema, even
// where a DBA has made this one already.
const createSchema = LockSchema + `; DO $$ BEGIN
	IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'georefresh') THEN CREATE SCHEMA georefresh; END IF;
END $$`
