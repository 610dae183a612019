package logical

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// publication is what the catalog says of ours. It is zero if there is none.
type publication struct {
	// Stamp changes whenever it is made anew or altered, but not when tables come and go.
	Stamp string
	// Sound is set where it passes on every change of its tables, under their own names.
	Sound bool
}

func (c *Capture) inspectPublication(ctx context.Context, db pg.DB) (p publication, err error) {
	err = db.QueryRow(ctx, `
		SELECT p.oid || '.' || p.xmin::text,
			pubinsert AND pubupdate AND pubdelete AND NOT pubviaroot AND NOT puballtables AND coalesce(to_jsonb(p) ->> 'pubgencols', 's') = 's'
			AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND (prqual IS NOT NULL OR prattrs IS NOT NULL))
		FROM pg_publication p WHERE pubname = $1`, c.publication).Scan(&p.Stamp, &p.Sound)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return p, err
}

// publishing returns the statements that make the publication cover the source.
func (c *Capture) publishing(f facts) (statements []string) {
	if f.publication.Sound {
		missing := slices.DeleteFunc(slices.Clone(f.members), func(m member) bool { return !m.holdsRows() || m.Entry != 0 })
		if len(missing) == 0 {
			return nil
		}
		// What an open transaction has written already would be neither published nor seen.
		return []string{
			"LOCK TABLE " + only(missing) + " IN SHARE MODE",
			"ALTER PUBLICATION " + c.publication + " ADD TABLE " + only(missing),
		}
	}
	if f.publication.Stamp != "" {
		statements = append(statements, "DROP PUBLICATION "+c.publication)
	}

	// A new partition is published with its parent, at once. That is safe only if it
	// inherits a replica identity. Otherwise each is looked at before it is added.
	tables := f.members[:1]
	if root := f.members[0]; root.holdsRows() || !root.Keyed {
		tables = slices.DeleteFunc(slices.Clone(f.members), func(m member) bool { return !m.holdsRows() })
	}
	create := "CREATE PUBLICATION " + c.publication
	if len(tables) > 0 {
		create += " FOR TABLE " + only(tables)
	}
	if f.server.publishesGenerated() { // or else a replica identity with such a column fails the table's updates
		create += " WITH (publish_generated_columns = stored)"
	}
	return append(statements, create)
}

func only(tables []member) string {
	return pg.List(tables, func(_ int, m member) string { return "ONLY " + m.Name })
}

// publish runs those statements.
func (c *Capture) publish(ctx context.Context) error {
	err := pg.Write(ctx, c.DB, func(tx pgx.Tx) error {
		if err := pg.ExecAll(ctx, tx, sqlc.LockSchema, pg.BriefLocks); err != nil {
			return err
		}
		f, err := c.inspect(ctx, tx)
		if err != nil {
			return err
		}
		return pg.ExecAll(ctx, tx, c.publishing(f)...)
	})
	if fault.Code(err) == pgerrcode.LockNotAvailable {
		return fmt.Errorf("publishing %s waits for open transactions that have locked it: %w", c.Layout.Source, err)
	} else if fault.Code(err) != "" {
		return fmt.Errorf("publishing %s: %w", c.Layout.Source, err)
	}
	return err
}

// unpublishStrays takes out the tables that have left the source, whose writes should
// no longer depend on a replica identity. They do us no harm, so a failure is only logged.
func (c *Capture) unpublishStrays(ctx context.Context) {
	err := pg.Write(ctx, c.DB, func(tx pgx.Tx) error {
		drops, err := pg.Values[string](ctx, tx, `
			WITH RECURSIVE tree(oid) AS (SELECT $2::regclass::oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid)
			SELECT format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, prrelid::regclass)
			FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
			WHERE pubname = $1 AND prrelid NOT IN (TABLE tree)`, c.publication, c.Name())
		if err != nil {
			return err
		}
		return pg.ExecAll(ctx, tx, append([]string{pg.BriefLocks}, drops...)...)
	})
	if err != nil {
		c.env.Log.Warn("a table that has left the source is still published", "publication", c.publication, "error", err)
	}
}
