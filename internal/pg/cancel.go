package pg

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// cancelGrace lets a short statement end by itself. It is also the time that a cancel
	// request gets to reach its session, so that it does not hit the next statement.
	cancelGrace = 100 * time.Millisecond
	cancelLimit = 2 * time.Second
)

// canceller cancels the statement of a context that has ended. Unlike pgx's own, it does not
// hang up on its request when the statement ends first, which crashes PgBouncer 1.18 and 1.19.0.
type canceller struct {
	conn        *pgconn.PgConn
	ended, done chan struct{}
}

func (c *canceller) HandleCancel(context.Context) {
	c.ended, c.done = make(chan struct{}), make(chan struct{})
	deadline := time.Now().Add(cancelLimit)
	_ = c.conn.Conn().SetDeadline(deadline)
	go func() {
		defer close(c.done)
		select {
		case <-c.ended:
			return
		case <-time.After(cancelGrace):
		}
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		_ = c.conn.CancelRequest(ctx) // if it fails, the deadline ends the wait
		time.Sleep(cancelGrace)
	}()
}

func (c *canceller) HandleUnwatchAfterCancel() {
	close(c.ended)
	<-c.done
	_ = c.conn.Conn().SetDeadline(time.Time{})
}
