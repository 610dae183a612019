package inbox

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// IsLocal implements [source.Local]. A rehearsal's rows are in its own transaction only.
func (i *Inbox) IsLocal() bool { return i.trial == nil }

// Within implements [source.Local].
func (i *Inbox) Within(ctx context.Context, fn func(pgx.Tx) error) error {
	return pg.WriteOnSnapshot(ctx, i.DB, fn)
}

// Select implements [source.Local]. It leaves dead letters to ReadIn, and all rows once a column's type was edited.
func (i *Inbox) Select(ctx context.Context, tx pgx.Tx, s source.Selection) (*source.Query, error) {
	v, err := i.view(ctx, tx)
	if err != nil {
		return nil, err
	}
	if places, _ := v.edited(); len(places) > 0 {
		return nil, nil
	}
	// The values of any other row might not be of their types, and one would fail the whole query.
	inputs := pg.List(i.Layout.Inputs, func(_ int, c layout.Input) string {
		cast := "text"
		if i.Layout.IsShape(c) {
			cast = "geometry"
		}
		return fmt.Sprintf("CASE WHEN r.found THEN %s::%s END AS %s", v.text(c.Name), cast, pg.Name(c.Name))
	})
	r := v.selected(s)
	return &source.Query{Args: r.args, SQL: fmt.Sprintf(`
		SELECT r.key COLLATE "default" AS georefresh_key, r.found AS georefresh_found, r.vertices AS georefresh_vertices, %s FROM (
			SELECT %s AS key, CASE WHEN NOT %s THEN false WHEN r.problem IS NULL AND r.raw IS NULL THEN true END AS found, r.vertices, r.vals, r.geom
			FROM %s OFFSET 0) r`, inputs, r.key, r.found, r.from)}, nil
}

// ReadIn implements [source.Local].
func (i *Inbox) ReadIn(ctx context.Context, tx pgx.Tx, s source.Selection, each func(source.Row) error) error {
	v, err := i.view(ctx, tx)
	if err != nil {
		return err
	}
	return i.explain(v.stream(ctx, tx, s, each))
}
