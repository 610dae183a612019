package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// IsLocal implements [source.Local]. Only the very same URL vouches for the database, the role and its settings.
func (t *Table) IsLocal() bool {
	return t.Target != nil && t.DB.Config().ConnString() == t.Target.Config().ConnString()
}

// Within implements [source.Local].
func (t *Table) Within(ctx context.Context, fn func(pgx.Tx) error) error {
	return pg.WriteOnSnapshot(ctx, t.DB, t.steadily(ctx, fn))
}

// Select implements [source.Local].
func (t *Table) Select(ctx context.Context, tx pgx.Tx, s source.Selection) (*source.Query, error) {
	if t.hasPartial(s.Keys) {
		return nil, nil
	}
	r, err := t.selected(ctx, tx, s)
	// By way of its text, a value is what it would be from any other server: it has
	// no collation of its own, and is not rounded if its column's type has changed.
	inputs := pg.List(t.Layout.Inputs, func(_ int, c layout.Input) string {
		switch {
		case t.Layout.IsShape(c):
			return fmt.Sprintf("t.%[1]s::geometry AS %[1]s", pg.Name(c.Name))
		case c.IsInteger(), c.Bare == "text":
			return fmt.Sprintf(`t.%[1]s::text COLLATE "default" AS %[1]s`, pg.Name(c.Name))
		}
		// A type's own cast may give another text than its output function, as that of xml does.
		return fmt.Sprintf(`CASE WHEN t.%[1]s IS DISTINCT FROM NULL THEN format('%%s', t.%[1]s) COLLATE "default" END AS %[1]s`, pg.Name(c.Name))
	})
	return &source.Query{Args: r.args, SQL: fmt.Sprintf(
		`SELECT (%s) COLLATE "default" AS georefresh_key, %s AS georefresh_found, %s AS georefresh_vertices, %s FROM %s`,
		r.key, r.found, t.vertices(), inputs, r.from)}, err
}
