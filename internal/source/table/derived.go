package table

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// Ingredient is a relation that a source reads.
type Ingredient struct {
	OID          uint32
	Schema, Name string
	Kind         string // pg_class.relkind
	// SQL is a view's query.
	SQL string
	// Stamp is a digest of a view's parsed query and of the users' functions that it
	// calls. Unlike SQL, it does not depend on the role's settings or on a rename.
	Stamp string
	// Under is set where a view among the ingredients reads it.
	Under bool
}

// Table is its name.
func (i Ingredient) Table() config.Table { return config.Table{Schema: i.Schema, Name: i.Name} }

// Ingredients lists the relations that a source and its `where` read, through any
// depth of views. The server locks just those as it parses a query, which takes no
// right on them. It does not look into functions.
func Ingredients(ctx context.Context, db *pgxpool.Pool, settings config.Source) (all []Ingredient, err error) {
	err = pg.Read(ctx, db, func(tx pgx.Tx) error {
		query := fmt.Sprintf("SELECT FROM %s WHERE %s", layout.From(settings), pg.Expression(settings.Where))
		if _, err := tx.Conn().PgConn().Prepare(ctx, "", query, nil); err != nil {
			return err
		}
		oids, err := pg.Values[uint32](ctx, tx, pg.Locked)
		if err != nil {
			return err
		}
		all, err = pg.Structs[Ingredient](ctx, tx, `
			SELECT c.oid, n.nspname, c.relname, c.relkind::text,
				CASE c.relkind WHEN 'v' THEN pg_get_viewdef(c.oid) ELSE '' END,
				encode(sha256(convert_to(coalesce(r.ev_action::text, '') || ARRAY(
					SELECT p.prosrc || coalesce(p.prosqlbody::text, '')
					FROM pg_depend d JOIN pg_proc p ON (p.tableoid, p.oid) = (d.refclassid, d.refobjid)
					WHERE (d.classid, d.objid) = (r.tableoid, r.oid)
					  AND NOT EXISTS (SELECT FROM pg_depend e WHERE (e.classid, e.objid, e.deptype) = (p.tableoid, p.oid, 'e'))
					ORDER BY p.oid)::text, 'UTF8')), 'hex'),
				EXISTS (SELECT FROM pg_depend d JOIN pg_rewrite above ON (above.tableoid, above.oid) = (d.classid, d.objid)
					WHERE (d.refclassid, d.refobjid) = (c.tableoid, c.oid) AND above.ev_class = ANY ($1) AND above.ev_class <> c.oid)
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			LEFT JOIN pg_rewrite r ON r.ev_class = c.oid AND r.ev_type = '1'
			WHERE c.oid = ANY ($1) AND c.relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY c.oid`, oids)
		return err
	})
	return all, err
}

// settings are the source's, with the schema that its table was found in.
func (t *Table) settings() config.Source {
	settings := t.Pipeline.Source
	settings.Table = t.Layout.Source
	return settings
}

// Inspect describes the source as it is now.
func (t *Table) Inspect(ctx context.Context) (*pg.Relation, error) {
	return layout.InspectSource(ctx, t.DB, t.settings())
}

// derivedState is State for a source that is not a table.
func (t *Table) derivedState(ctx context.Context, db pg.DB) (State, error) {
	s := State{Columns: map[string]int16{}, Parts: map[uint32]Part{}}
	relation, err := t.Inspect(ctx)
	if err != nil {
		return s, err
	}
	if err := t.Layout.Drift(t.Pipeline.Name, relation); err != nil {
		return s, err
	}
	if s.Definition, err = t.definition(ctx); err != nil {
		return s, err
	}
	err = db.QueryRow(ctx, `
		SELECT oid, pg_snapshot_xmax(pg_current_snapshot())::text::bigint FROM pg_database WHERE datname = current_database()`,
	).Scan(&s.Database, &s.NextXID)
	return s, err
}

// definition is [State.Definition].
func (t *Table) definition(ctx context.Context) (string, error) {
	ingredients, err := Ingredients(ctx, t.DB, t.settings())
	sum := sha256.New()
	for _, i := range ingredients {
		_, _ = fmt.Fprintln(sum, i.OID, i.Stamp)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8]), t.Explain(err)
}
