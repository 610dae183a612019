package trigger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// The function runs inside the application's transactions, and must never fail
// them. It runs with its owner's rights, so the application needs none here.
const body = `
DECLARE
	old_key text;
	new_key text;
BEGIN
	BEGIN
		IF TG_OP <> 'INSERT' THEN old_key := %[2]s; END IF;
		IF TG_OP <> 'DELETE' THEN new_key := %[3]s; END IF;
	EXCEPTION
		WHEN datatype_mismatch THEN -- the key's type was altered after this session first ran the function
			IF TG_OP <> 'INSERT' THEN EXECUTE %[4]s INTO old_key USING OLD; END IF;
			IF TG_OP <> 'DELETE' THEN EXECUTE %[4]s INTO new_key USING NEW; END IF;
		WHEN undefined_column THEN -- a key column was renamed or dropped
			new_key := '';
	END;
	IF old_key IS NOT NULL AND old_key IS DISTINCT FROM new_key THEN INSERT INTO %[1]s (key) VALUES (old_key); END IF;
	IF new_key IS NOT NULL THEN INSERT INTO %[1]s (key) VALUES (new_key); END IF;
	RETURN NULL;
END
`

func (c *Capture) function() string {
	settings := []string{"search_path = pg_catalog, pg_temp"}
	// Each setting costs every write, so they are left out where the key's text does not depend on them.
	if slices.ContainsFunc(c.Key(), func(k pg.Column) bool { return !k.IsInteger() && !k.IsText() && k.Bare != "uuid" }) {
		settings = append(settings, pg.TextSettings...)
	}
	key := c.Key()
	text := fmt.Sprintf(body, c.audit(), key.Text("OLD"), key.Text("NEW"), pg.Literal("SELECT "+key.Text("($1)")))
	quote := "$body$"
	for strings.Contains(text, quote) {
		quote = "$_" + quote[1:]
	}
	return fmt.Sprintf("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER\nSET %s\nAS %s%s%s",
		c.audit(), strings.Join(settings, " SET "), quote, text, quote)
}

// Setup implements [source.Capture].
func (c *Capture) Setup(ctx context.Context) ([]string, error) {
	if standby, err := c.IsStandby(ctx); err != nil {
		return nil, err
	} else if standby {
		return nil, fault.Permanentf("point source.database at the primary, or use `capture: watermark`",
			"the source of %s is a standby, and trigger capture must write to it", c.Layout.Source)
	}
	return c.missing(ctx, c.DB)
}

// objects says which parts of the capture exist. It asks the catalog in a way
// that needs no right on the schema.
func (c *Capture) objects(ctx context.Context, db pg.DB) (has struct{ schema, audit, readers, function bool }, err error) {
	err = db.QueryRow(ctx, `
		SELECT n.oid IS NOT NULL,
			EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = $1),
			EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = $1 || '_readers'),
			EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid AND proname = $1)
		FROM (SELECT) one LEFT JOIN pg_namespace n ON n.nspname = 'georefresh'`,
		c.name).Scan(&has.schema, &has.audit, &has.readers, &has.function)
	return has, err
}

func (c *Capture) missing(ctx context.Context, db pg.DB) (statements []string, err error) {
	has, err := c.objects(ctx, db)
	if err != nil {
		return nil, err
	}
	if !has.schema {
		statements = append(statements, "CREATE SCHEMA IF NOT EXISTS georefresh")
	}
	if !has.audit {
		statements = append(statements, fmt.Sprintf(`CREATE TABLE %s (
	xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
	seq bigint GENERATED ALWAYS AS IDENTITY (CACHE 64),
	key text NOT NULL,
	written_at timestamptz NOT NULL DEFAULT now(),
	PRIMARY KEY (xid, seq)
)`, c.audit()))
		if has.readers { // their places are in an audit table that is gone
			statements = append(statements, fmt.Sprintf("UPDATE %s SET lapsed = true", c.readers()))
		}
	}
	if !has.readers {
		statements = append(statements, fmt.Sprintf(`CREATE TABLE %s (
	reader text PRIMARY KEY,
	pipeline text NOT NULL,
	tick bigint NOT NULL DEFAULT 1,
	released pg_snapshot NOT NULL DEFAULT pg_current_snapshot(),
	released_tick bigint NOT NULL DEFAULT 1,
	retention interval NOT NULL,
	lapsed boolean NOT NULL DEFAULT false,
	adopted text[] NOT NULL DEFAULT '{}'
)`, c.readers()))
	}
	if !has.function {
		statements = append(statements, c.function())
	}

	// A partition inherits its parent's trigger. A child by plain inheritance needs its own.
	type host struct{ Name, Enabled string }
	hosts, err := pg.Structs[host](ctx, db, `
		WITH RECURSIVE tree(oid) AS (
			SELECT $1::regclass::oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid)
		SELECT format('%I.%I', n.nspname, c.relname), coalesce(t.tgenabled::text, '')
		FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_trigger t ON t.tgrelid = c.oid AND t.tgname = $2
		WHERE t.oid IS NOT NULL OR NOT c.relispartition OR c.oid = $1::regclass`, c.Name(), c.trigger())
	for _, h := range hosts {
		if h.Enabled == "" {
			statements = append(statements, fmt.Sprintf(
				"CREATE TRIGGER %s AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION %s()",
				pg.Name(c.trigger()), h.Name, c.audit()))
		}
		if h.Enabled != always {
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", h.Name, pg.Name(c.trigger())))
		}
	}
	return statements, err
}

// Install implements [source.Capture].
func (c *Capture) Install(ctx context.Context) error {
	if statements, err := c.Setup(ctx); err != nil || len(statements) == 0 {
		return err
	}
	err := pg.Write(ctx, c.DB, func(tx pgx.Tx) error {
		if err := pg.ExecAll(ctx, tx, sqlc.LockSchema, pg.BriefLocks); err != nil {
			return err
		}
		statements, err := c.missing(ctx, tx)
		if err != nil {
			return err
		}
		return pg.ExecAll(ctx, tx, statements...)
	})
	if fault.Code(err) == pgerrcode.LockNotAvailable {
		return fmt.Errorf("installing the capture trigger on %s waits for open transactions that have written to the table: %w", c.Layout.Source, err)
	} else if err != nil {
		return fmt.Errorf("installing the capture trigger on %s: %w", c.Layout.Source, err)
	}
	return nil
}

// Grants implements [source.Capture].
func (c *Capture) Grants(role string) []string {
	return []string{
		"GRANT USAGE ON SCHEMA georefresh TO " + pg.Name(role),
		fmt.Sprintf("GRANT SELECT, INSERT, UPDATE, DELETE ON %s, %s TO %s", c.audit(), c.readers(), pg.Name(role)),
	}
}

// Footprint implements [source.Capture].
func (c *Capture) Footprint() string { return c.name }

// Remove takes a reader off the capture with that footprint, and takes the capture
// away unless others read it.
func Remove(ctx context.Context, db *pgxpool.Pool, footprint, reader string) error {
	c := &Capture{name: footprint, reader: reader}
	// Dropping the function takes its triggers with it, wherever their table has moved.
	drop := []string{
		fmt.Sprintf("DROP FUNCTION IF EXISTS %s() CASCADE", c.audit()),
		fmt.Sprintf("DROP TABLE IF EXISTS %s, %s", c.audit(), c.readers()),
	}
	err := pg.Write(ctx, db, func(tx pgx.Tx) error {
		if err := pg.ExecAll(ctx, tx, sqlc.LockSchema, pg.BriefLocks); err != nil {
			return err
		}
		has, err := c.objects(ctx, tx)
		if err != nil || !has.schema {
			return err
		}
		if has.readers {
			if err := pg.ExecAll(ctx, tx, fmt.Sprintf("LOCK TABLE %s IN EXCLUSIVE MODE", c.readers())); err != nil {
				return err
			}
			others, err := pg.Values[string](ctx, tx, fmt.Sprintf(`
				WITH mine AS (DELETE FROM %[1]s WHERE reader = $1)
				SELECT reader FROM %[1]s WHERE reader <> $1 AND NOT lapsed`, c.readers()), c.reader)
			if err != nil || len(others) > 0 {
				return err
			}
		}
		return pg.ExecAll(ctx, tx, drop...)
	})
	if err != nil {
		return fault.WithRemedy(fmt.Errorf("removing the capture trigger %s: %w", c.trigger(), err),
			"have its owner run "+strings.Join(drop, "; "))
	}
	return nil
}
