package spool

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

// Park sets keys aside under a tag, for as long as their rows are not to be read.
func (w *Writer) Park(ctx context.Context, tag int64, keys []string, changed time.Time) error {
	for chunk := range slices.Chunk(keys, chunkKeys) {
		err := w.q.ParkKeys(ctx, sqlc.ParkKeysParams{PipelineID: w.spool.pipeline, Name: w.spool.name, Tag: tag, Keys: chunk, ChangedAt: changed})
		if err != nil {
			return err
		}
	}
	return nil
}

// Unpark appends the keys that are parked under these tags.
func (w *Writer) Unpark(ctx context.Context, tags []int64) (err error) {
	w.Cursor.Done, err = w.q.UnparkKeys(ctx, sqlc.UnparkKeysParams{PipelineID: w.spool.pipeline, Name: w.spool.name, Tags: tags, Head: w.Cursor.Done})
	return err
}

// DiscardParked deletes all parked keys but those under the kept tags.
func (w *Writer) DiscardParked(ctx context.Context, kept []int64) error {
	return w.q.DiscardParkedKeys(ctx, w.spool.pipeline, w.spool.name, kept)
}

// Parked passes the keys under a tag to each, a part at a time.
func (s *Spool) Parked(ctx context.Context, tag int64, each func(keys []string, changed time.Time) error) error {
	for at := (sqlc.NextParkedKeysParams{PipelineID: s.pipeline, Name: s.name, Tag: tag}); ; {
		chunk, err := sqlc.New(s.db).NextParkedKeys(ctx, at)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if err := each(chunk.Keys, chunk.ChangedAt); err != nil {
			return err
		}
		at.After = chunk.N
	}
}
