// Package spool keeps a durable log of changed keys in the state schema, for
// the captures whose source keeps none that can be read a batch at a time.
//
// A capture appends the keys that it finds, in one transaction with its own
// position, and keeps a [Cursor] in its checkpoint. The spool does the rest of
// [source.Capture]'s reading.
package spool

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Spool is one capture's log.
type Spool struct {
	db       *pgxpool.Pool
	pipeline int32
	name     string
	reader   source.Reader
}

// New returns the pipeline's spool of that name. An edited definition's capture
// starts while the old one still runs, so the name must tell apart captures whose
// keys or positions differ. The reader may be nil for [Spool.Remove].
func New(env source.Env, name string, reader source.Reader) *Spool {
	return &Spool{db: env.State, pipeline: env.ID, name: name, reader: reader}
}

// Cursor is a place in a spool, whose keys are numbered from 1.
type Cursor struct {
	// Done is the last key that is applied.
	Done int64 `json:"done"`
	// Until is the last key of the backlog under way, if there is one.
	Until int64 `json:"until,omitempty"`
}

// InBacklog reports whether a backlog is under way. If none is, the capture
// should append what its source has before it asks for a page.
func (c Cursor) InBacklog() bool { return c.Until != 0 }

// Head is the end of a spool.
type Head struct {
	// Cursor lies past all of its keys.
	Cursor Cursor
	// Position is the capture's own JSON, and nil until it has set one.
	Position []byte

	released int64
}

// Head returns the spool's end, which is zero if nothing was ever written.
func (s *Spool) Head(ctx context.Context) (Head, error) {
	row, err := sqlc.New(s.db).SpoolHead(ctx, s.pipeline, s.name)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return Head{Cursor: Cursor{Done: row.Head}, Position: row.Position, released: row.Released}, err
}

// Verify returns the spool's end, or a [*source.GapError] if keys after the cursor are gone.
func (s *Spool) Verify(ctx context.Context, at Cursor) (Head, error) {
	head, err := s.Head(ctx)
	if err == nil && (at.Done < head.released || max(at.Done, at.Until) > head.Cursor.Done) {
		err = errGone
	}
	return head, err
}

var errGone = &source.GapError{Routine: true, Cause: "the changed keys after its checkpoint are no longer in the state schema"}

// Release deletes the keys up to a cursor that is durable.
func (s *Spool) Release(ctx context.Context, at Cursor) error {
	return sqlc.New(s.db).ReleaseSpool(ctx, s.pipeline, s.name, at.Done)
}

// Remove deletes the spool with its position. It also goes when its pipeline does.
func (s *Spool) Remove(ctx context.Context) error {
	return sqlc.New(s.db).DeleteSpool(ctx, s.pipeline, s.name)
}
