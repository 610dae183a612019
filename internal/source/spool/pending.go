package spool

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Lag measures the keys after the cursor, counting up to limit.
func (s *Spool) Lag(ctx context.Context, at Cursor, limit int64) (lag source.Lag, err error) {
	head, err := s.Head(ctx)
	if err != nil || head.Cursor.Done <= at.Done {
		return lag, err
	}
	age, err := sqlc.New(s.db).SpoolAge(ctx, s.pipeline, s.name, at.Done)
	if errors.Is(err, pgx.ErrNoRows) {
		return lag, nil
	}
	return source.Lag{Changes: min(head.Cursor.Done-at.Done, limit), Age: max(age, 0)}, err
}

// Vanishing is [source.Capture.Vanishing] for the keys after the cursor. It passes on each key once.
func (s *Spool) Vanishing(ctx context.Context, at Cursor, each func(keys []string) error) error {
	return pg.Read(ctx, s.db, func(tx pgx.Tx) error {
		if err := sqlc.New(tx).DeclareSpooledKeys(ctx, at.Done, s.pipeline, s.name); err != nil {
			return err
		}
		for {
			keys, err := pg.Values[string](ctx, tx, "FETCH 10000 FROM spooled")
			if err != nil || len(keys) == 0 {
				return err
			}
			if keys, err = s.reader.Missing(ctx, keys, source.Filter{}); err != nil {
				return err
			} else if len(keys) == 0 {
				continue
			}
			if err := each(keys); err != nil {
				return err
			}
		}
	})
}
