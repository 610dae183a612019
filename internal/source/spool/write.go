package spool

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

// chunkKeys is the most keys in one stored row.
const chunkKeys = 1000

// Writer appends to a spool, within a transaction on the state's database.
type Writer struct {
	// Head is the spool's end, with what this writer has added.
	Head

	spool *Spool
	q     *sqlc.Queries
}

// Lock makes the spool if need be, and keeps other writers out until tx ends. One
// of them may have come first, so the caller should look at the writer's Position.
func (s *Spool) Lock(ctx context.Context, tx pgx.Tx) (*Writer, error) {
	q := sqlc.New(tx)
	if err := q.CreateSpool(ctx, s.pipeline, s.name); err != nil {
		return nil, err
	}
	row, err := q.LockSpool(ctx, s.pipeline, s.name)
	return &Writer{Head: Head{Cursor: Cursor{Done: row.Head}, Position: row.Position, released: row.Released}, spool: s, q: q}, err
}

// Append adds keys, of which the first changed at about that time. They may repeat.
func (w *Writer) Append(ctx context.Context, keys []string, changed time.Time) (err error) {
	for chunk := range slices.Chunk(keys, chunkKeys) {
		w.Cursor.Done, err = w.q.AppendToSpool(ctx, sqlc.AppendToSpoolParams{
			PipelineID: w.spool.pipeline, Name: w.spool.name, Keys: chunk, ChangedAt: changed,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Extend is Append for keys that make a backlog of their own. It begins that with
// the first of them, unless it has begun, and ends it with the last.
func (w *Writer) Extend(ctx context.Context, backlog *Cursor, keys []string, changed time.Time) error {
	if len(keys) == 0 {
		return nil
	}
	if !backlog.InBacklog() {
		backlog.Done = w.Cursor.Done
	}
	err := w.Append(ctx, keys, changed)
	backlog.Until = w.Cursor.Done
	return err
}

// SetPosition stores the capture's own JSON.
func (w *Writer) SetPosition(ctx context.Context, position []byte) error {
	w.Position = position
	return w.q.SetSpoolPosition(ctx, w.spool.pipeline, w.spool.name, position)
}
