package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
)

// Snapshot runs fn on one snapshot of the source.
//
// TRUNCATE and table rewrites leave an older snapshot with no rows at all, so a
// table is locked first. What else a source or its `where` reads cannot always be named
// or locked by us. There Snapshot fails afterwards if that has happened, and a retry mends it.
func (t *Table) Snapshot(ctx context.Context, fn func(pgx.Tx) error) error {
	return pg.Read(ctx, t.DB, t.steadily(ctx, fn))
}

func (t *Table) steadily(ctx context.Context, fn func(pgx.Tx) error) func(pgx.Tx) error {
	return func(tx pgx.Tx) error {
		if t.IsTable() && !t.keysOnly() {
			if _, err := tx.Exec(ctx, "LOCK TABLE "+t.Name()+" IN ACCESS SHARE MODE"); err != nil {
				return fmt.Errorf("reading the source %s: %w", t.Layout.Source, err)
			}
		}
		if err := fn(tx); err != nil || t.IsTable() && t.Pipeline.Source.Where == "" {
			return err
		}
		var name string
		err := tx.QueryRow(ctx, pg.Rewritten).Scan(&name)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		return fmt.Errorf("%s was truncated or rewritten while the source %s was read", name, t.Layout.Source)
	}
}
