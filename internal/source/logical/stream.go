package logical

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// askEvery is how often a stream asks how far the server has come. A busy one does not say by itself.
	askEvery = 100 * time.Millisecond
	// speakEvery keeps the server from taking a stream that waits for dead.
	speakEvery = 5 * time.Second
)

// stream is a replication connection that has the slot.
type stream struct {
	conn *pgconn.PgConn
	decoder
	// confirmed is the slot's, and version that of the position as this stream last knew it.
	confirmed pglogrepl.LSN
	version   int64
	// stored is set once it has stored something, and kept once it outlives its step.
	stored, kept bool
	spoke        time.Time
}

// openStream takes the slot, and fails with SQLSTATE ObjectInUse if another stream has it.
func (c *Capture) openStream(ctx context.Context) (_ *stream, err error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			hangUp(conn)
		}
	}()
	// It starts where the slot stands, since the position can be trusted only once we have that.
	err = pglogrepl.StartReplication(ctx, conn, c.slot, 0, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", fmt.Sprintf("publication_names '%s'", c.publication)},
	})
	if err != nil {
		return nil, fmt.Errorf("reading the replication slot %s: %w", c.slot, err)
	}
	slot, err := inspectSlot(ctx, c.DB, c.slot)
	if err != nil {
		return nil, err
	}
	at, err := c.position(ctx)
	if err != nil {
		return nil, err
	}

	s := &stream{conn: conn, confirmed: slot.Confirmed, version: at.Version, spoke: time.Now()}
	s.decoder = decoder{key: c.Key().Names(), restored: c.Restored(), reached: slot.Confirmed, relations: map[uint32]relation{}}
	if slot.Confirmed > at.LSN {
		s.taken.gap = c.overtaken()
	} else if slot.Confirmed <= at.Last.LSN { // a confirmation was lost, or a crash has undone it
		s.replayed = at.Last
	}
	return s, nil
}

// next returns the changes to those parts that were committed before a place in
// the log, or as many as fill a portion. It has them all once it has reached that place.
func (s *stream) next(ctx context.Context, until pglogrepl.LSN, parts map[uint32]bool) (portion, error) {
	s.parts = parts
	done := func() bool { return s.reached >= until || s.taken.isFull() }
	for !done() {
		if err := s.report(true); err != nil {
			return portion{}, err
		}
		if err := s.receive(ctx, askEvery, done); err != nil {
			return portion{}, err
		}
	}
	return s.take(), nil
}

// wait reports whether a transaction comes within a time, and leaves its changes unread.
func (s *stream) wait(ctx context.Context, most time.Duration) (bool, error) {
	if time.Since(s.spoke) > speakEvery {
		if err := s.report(false); err != nil {
			return false, err
		}
	}
	begun := func() bool { return s.open != nil || s.taken.gap != nil }
	err := s.receive(ctx, most, begun)
	return begun(), err
}

// receive decodes messages until it is done, or a time has passed.
func (s *stream) receive(ctx context.Context, most time.Duration, done func() bool) error {
	if err := s.conn.Conn().SetReadDeadline(time.Now().Add(most)); err != nil {
		return err
	}
	for !done() {
		// The deadline is near, and watching a context would cost as much as the message.
		message, err := s.conn.ReceiveMessage(context.Background())
		if pgconn.Timeout(err) {
			break
		} else if err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.CopyData:
			err = s.decode(m.Data)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the server has ended the stream")
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// confirm lets the server forget its log up to a place.
func (s *stream) confirm(lsn pglogrepl.LSN) error {
	s.confirmed = lsn
	return s.report(false)
}

// report tells the server what is confirmed, and may ask how far it has come.
func (s *stream) report(ask bool) error {
	s.spoke = time.Now()
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), s.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: s.confirmed, ReplyRequested: ask})
}

// close gives up the slot. Between transactions, it waits a moment until the
// server has seen to that and to the last confirmation.
func (s *stream) close() {
	if s.open == nil && s.conn.Conn().SetDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = pglogrepl.SendStandbyCopyDone(context.Background(), s.conn)
	}
	hangUp(s.conn)
}
