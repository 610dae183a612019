package target

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
)

// Spellings returns the texts that the state may have for a key value which somebody has typed: that
// one, its types' own, and that of its row, since 1.0 equals 1.00. It fails if the types refuse it.
func (t *Table) Spellings(ctx context.Context, tx pgx.Tx, key string) ([]string, error) {
	canonical, err := t.Layout.Key.Canonical(ctx, tx, key)
	if err != nil {
		return nil, err
	}
	stored, err := pg.Values[string](ctx, tx, fmt.Sprintf("SELECT key FROM %s t", t.lookup(t.Layout.Key.Text("t")+" AS key", "$1::text")), canonical)
	return append(stored, canonical, key), err
}
