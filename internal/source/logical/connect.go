package logical

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

var sessionSettings = "SET " + strings.Join(append([]string{
	// A frozen worker loses the slot after this time.
	"wal_sender_timeout = '30s'",
	// Making a slot waits for open transactions, and would have to wait for new ones at each retry.
	"lock_timeout = 0",
	"statement_timeout = 0",
	"idle_session_timeout = 0",
}, pg.TextSettings...), "; SET ")

// connect opens a replication connection, which also takes plain SQL.
func (c *Capture) connect(ctx context.Context) (*pgconn.PgConn, error) {
	config := c.DB.Config().ConnConfig.Config
	config.RuntimeParams["replication"] = "database"
	// A wait for the next message often runs out, and must leave the stream as it is.
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.DeadlineContextWatcherHandler{Conn: conn.Conn()}
	}
	conn, err := pgconn.ConnectConfig(ctx, &config)
	if err != nil {
		return nil, c.explainRefusal(err, config.User)
	}
	if _, err = pglogrepl.IdentifySystem(ctx, conn); err == nil {
		_, err = conn.Exec(ctx, sessionSettings).ReadAll()
	}
	if err != nil {
		hangUp(conn)
		return nil, c.explainRefusal(err, config.User)
	}
	return conn, nil
}

func (c *Capture) explainRefusal(err error, role string) error {
	what := fmt.Sprintf("the source of %s refuses a replication connection", c.Layout.Source)
	switch fault.Code(err) {
	case pgerrcode.InsufficientPrivilege:
		return fault.Permanentf(fmt.Sprintf("have a DBA run ALTER ROLE %[1]s REPLICATION, or on RDS and Aurora GRANT rds_replication TO %[1]s",
			pg.Name(role)), "%s: %w", what, err)
	case pgerrcode.ProtocolViolation, pgerrcode.FeatureNotSupported, // a pooler does not know the parameter,
		pgerrcode.SyntaxError: // or has left it out, so that the server does not know the command
		return fault.Permanentf("point source.database at the server itself, or at PgBouncer 1.23 or later",
			"%s, as a connection pooler does: %w", what, err)
	case pgerrcode.TooManyConnections:
		return fmt.Errorf("%s for now; raise max_wal_senders if this lasts: %w", what, err)
	}
	return fmt.Errorf("opening a replication connection to the source of %s: %w", c.Layout.Source, err)
}

// ProbeReplication fails as a stream would, on a missing right or a pooler, but touches no slot.
func (c *Capture) ProbeReplication(ctx context.Context) error {
	conn, err := c.connect(ctx)
	if err == nil {
		hangUp(conn)
	}
	return err
}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}

// sideTurn is full while the process has a replication connection for a pipeline beside its stream.
type sideTurn chan struct{}

func (sideTurn) Close() error { return nil }

// awaitSideTurn makes set-ups and glances share the one such connection that worker.connections allows for.
func (c *Capture) awaitSideTurn(ctx context.Context) (done func(), err error) {
	turn, _ := source.Keep(c.env.Clients, "beside "+c.Pipeline.Name, func() (sideTurn, error) { return make(sideTurn, 1), nil })
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
