package sqlc

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/georefresh/georefresh/internal/pg"
)

const (
	// Batches queue behind a migration that waits for a table, and one of them may be what the
	// table's holder is waiting for. So it gives way, and before a deadlock would cost anyone a step.
	transactionSettings = `SET LOCAL lock_timeout = '300ms'; SET LOCAL statement_timeout = 0;
		SET LOCAL idle_in_transaction_session_timeout = '20s'`
	// A concurrent index build has no transaction, and may take its time, since it holds nobody up.
	sessionSettings = "SET lock_timeout = 0; SET statement_timeout = 0"
)

// migrationConnector gives goose connections of a pool's, with the settings above.
type migrationConnector struct{ driver.Connector }

func (c migrationConnector) Connect(ctx context.Context) (driver.Conn, error) {
	acquired, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := migrationConn{acquired.(*stdlib.Conn)}
	pooled, err := pg.Pooled(ctx, conn.Conn.Conn())
	if err == nil && !pooled { // or they would stay with the pooler's other clients
		_, err = conn.ExecContext(ctx, sessionSettings, nil)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

type migrationConn struct{ *stdlib.Conn }

func (c migrationConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := c.Conn.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	if _, err := c.ExecContext(ctx, transactionSettings, nil); err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return tx, nil
}

// Close ends the session, so that its settings do not pass to a step, and frees its place in the pool.
func (c migrationConn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.Conn.Conn().Close(ctx)
	return c.Conn.Close()
}
