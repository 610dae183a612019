package source

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Local is a [Reader] whose rows may be in the target's own database, where they need not pass through the worker.
type Local interface {
	// IsLocal reports whether they are. Only then may the other methods be called.
	IsLocal() bool
	// Within runs fn in a transaction that may write, on one snapshot, which the first query takes.
	// The connection is not one of the target's pool.
	Within(ctx context.Context, fn func(pgx.Tx) error) error
	// Select returns a query of the selected rows, or nil if only ReadIn can give them.
	Select(ctx context.Context, tx pgx.Tx, s Selection) (*Query, error)
	// ReadIn is Read on the snapshot of Within.
	ReadIn(ctx context.Context, tx pgx.Tx, s Selection, each func(Row) error) error
}

// Query gives a row for each [Row], with these columns:
//
//   - georefresh_key;
//   - georefresh_found, which is false for a delete, and NULL where only ReadIn can tell all about the row;
//   - georefresh_vertices, an integer;
//   - each of the layout's inputs under its name: the shape as geometry, and the others as text.
type Query struct {
	SQL  string
	Args []any
}

// AsLocal returns the reader as a [Local], or nil if it is none.
func AsLocal(r Reader) Local {
	if local, is := r.(Local); is && local.IsLocal() {
		return local
	}
	return nil
}
