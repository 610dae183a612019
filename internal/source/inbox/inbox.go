// Package inbox makes a source of an [Origin] that carries its rows.
//
// It keeps the latest record for each key in the state schema, and takes each
// delivery in one transaction with the origin's position. From there on it is
// read like a table. So a hold, an edited definition, a new column and the slow
// path can all read a row again, long after its file or its message is gone.
package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Footprint is the name under which a pipeline notes that it has an inbox.
const Footprint = "inbox"

// Inbox is a [source.Reader] and a [source.Capture].
type Inbox struct {
	source.Env
	origin Origin
	// trial is the transaction that holds all reads and writes during a rehearsal.
	trial pgx.Tx
}

// New returns a pipeline's inbox.
func New(env source.Env, origin Origin) *Inbox { return &Inbox{Env: env, origin: origin} }

// state is the inbox's own row.
type state struct {
	sqlc.Inbox
	shape *shape
}

// load returns nil if there is no inbox yet.
func (i *Inbox) load(ctx context.Context, db pg.DB) (*state, error) {
	if i.ID == 0 {
		return nil, nil
	}
	row, err := sqlc.New(db).InboxOf(ctx, i.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s := &state{Inbox: row, shape: &shape{}}
	if err := json.Unmarshal(row.Shape, s.shape); err != nil {
		return nil, fault.Permanentf("run the version of georefresh that wrote it", "the inbox of %s cannot be read: %w", i.Pipeline.Name, err)
	}
	if s.shape.Kind != i.Pipeline.Source.Capture { // another origin made it
		s.Position, s.Gap = nil, ""
	}
	s.shape.restore(i.Layout, i.Pipeline)
	s.shape.follow(i.Pipeline)
	return s, nil
}

// current is load for an inbox that must be there, with the definition's key.
func (i *Inbox) current(ctx context.Context, db pg.DB) (*state, error) {
	s, err := i.load(ctx, db)
	if err == nil && (s == nil || !s.shape.serves(i.Pipeline.Source)) {
		err = &source.GapError{Routine: true, Cause: "its inbox was emptied for another definition"}
	}
	return s, err
}

func (i *Inbox) db() pg.DB {
	if i.trial != nil {
		return i.trial
	}
	return i.DB
}

func (i *Inbox) read(ctx context.Context, fn func(pgx.Tx) error) error {
	if i.trial != nil {
		return pgx.BeginFunc(ctx, i.trial, fn)
	}
	return pg.Read(ctx, i.DB, fn)
}

func (i *Inbox) write(ctx context.Context, fn func(pgx.Tx) error) error {
	if i.trial != nil {
		return pgx.BeginFunc(ctx, i.trial, fn)
	}
	return pg.Write(ctx, i.DB, fn)
}

// errUndo rolls back a transaction that has gone well.
var errUndo = errors.New("undo")

// Rehearse implements [source.Rehearser]. Real deliveries wait until it is over.
func (i *Inbox) Rehearse(ctx context.Context, anew bool, fn func() error) error {
	if i.ID == 0 { // there is nowhere to put rows, and Ranges counts them at the origin
		return fn()
	}
	err := pg.Write(ctx, i.DB, func(tx pgx.Tx) (err error) {
		i.trial = tx
		defer func() { i.trial = nil }()
		if err := pg.ExecAll(ctx, tx, "SET LOCAL idle_in_transaction_session_timeout = '10min'"); err != nil {
			return err
		}
		if anew {
			_, err = i.Start(ctx)
		} else {
			err = i.takeAll(ctx, ordinary)
		}
		if err == nil || source.AsGap(err) != nil { // the capture reports a gap again
			err = fn()
		}
		if err != nil {
			return err
		}
		return errUndo
	})
	if errors.Is(err, errUndo) {
		return nil
	}
	return err
}

// Remove deletes a pipeline's inbox.
func Remove(ctx context.Context, env source.Env) error {
	err := pg.Write(ctx, env.State, func(tx pgx.Tx) error { return drop(ctx, sqlc.New(tx), env.ID) })
	if err != nil {
		return fmt.Errorf("deleting the inbox: %w", err)
	}
	return nil
}

func drop(ctx context.Context, q *sqlc.Queries, pipeline int32) error {
	if err := q.DeleteInbox(ctx, pipeline); err != nil { // first, to wait for a delivery under way
		return err
	}
	return q.EmptyInbox(ctx, pipeline)
}
