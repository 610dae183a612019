package table

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// Ingredient is a relation that the source reads.
type Ingredient struct {
	OID          uint32
	Schema, Name string
	Kind         string // pg_class.relkind
	// Definition is a view's, with those of the users' functions that it calls.
	Definition string
}

// Ingredients lists the relations that the source and its `where` read, through any
// depth of views. The server locks just those as it parses a query, which takes no
// right on them. It does not look into functions.
func (t *Table) Ingredients(ctx context.Context) (all []Ingredient, err error) {
	err = pg.Read(ctx, t.DB, func(tx pgx.Tx) error {
		query := fmt.Sprintf("SELECT FROM %s WHERE %s", t.from(), pg.Expression(t.Pipeline.Source.Where))
		if _, err := tx.Conn().PgConn().Prepare(ctx, "", query, nil); err != nil {
			return err
		}
		all, err = pg.Structs[Ingredient](ctx, tx, `
			SELECT c.oid, n.nspname, c.relname, c.relkind::text, coalesce(r.ev_action::text, '') || ARRAY(
				SELECT p.prosrc || coalesce(p.prosqlbody::text, '') FROM pg_depend d JOIN pg_proc p ON (p.tableoid, p.oid) = (d.refclassid, d.refobjid)
				WHERE (d.classid, d.objid) = (r.tableoid, r.oid)
				  AND NOT EXISTS (SELECT FROM pg_depend e WHERE (e.classid, e.objid, e.deptype) = (p.tableoid, p.oid, 'e'))
				ORDER BY p.oid)::text
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			LEFT JOIN pg_rewrite r ON r.ev_class = c.oid AND r.ev_type = '1'
			WHERE c.oid = ANY (ARRAY(`+locked+`)) AND c.relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY c.oid`)
		return err
	})
	return all, t.Explain(err)
}

// Inspect describes the source as it is now.
func (t *Table) Inspect(ctx context.Context) (*pg.Relation, error) {
	settings := t.Pipeline.Source
	settings.Table = t.Layout.Source
	return layout.InspectSource(ctx, t.DB, settings)
}

// derivedState is State for a source that is not a table.
func (t *Table) derivedState(ctx context.Context, db pg.DB) (State, error) {
	s := State{Columns: map[string]int16{}, Parts: map[uint32]Part{}}
	relation, err := t.Inspect(ctx)
	if err != nil {
		return s, err
	}
	if err := t.Layout.Drift(t.Pipeline.Name, relation.Columns); err != nil {
		return s, err
	}
	ingredients, err := t.Ingredients(ctx)
	if err != nil {
		return s, err
	}
	sum := sha256.New()
	for _, i := range ingredients {
		_, _ = fmt.Fprintln(sum, i.OID, i.Definition)
	}
	s.Definition = fmt.Sprintf("%x", sum.Sum(nil)[:8])
	err = db.QueryRow(ctx, `
		SELECT oid, pg_snapshot_xmax(pg_current_snapshot())::text::bigint FROM pg_database WHERE datname = current_database()`,
	).Scan(&s.Database, &s.NextXID)
	return s, err
}
