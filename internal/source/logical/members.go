package logical

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// member is the source table, or a table under it.
type member struct {
	OID  uint32
	Name string // as SQL
	Root bool
	Kind string // pg_class.relkind
	// Logged is false for a table whose writes never reach the log.
	Logged bool
	// Keyed is set where it has a primary key that can serve as a replica identity.
	Keyed bool
	// Identity has the columns by which the log names a row that was updated or deleted.
	Identity []string
	// Unsent has the generated columns that this server cannot publish.
	Unsent []string
	// Entry is the OID of the publication's entry that covers it, or 0.
	Entry uint32
}

// holdsRows is false for a partitioned table.
func (m member) holdsRows() bool { return m.Kind != "p" }

// members returns the source table, and then the tables under it.
func (c *Capture) members(ctx context.Context, db pg.DB) ([]member, error) {
	return c.under(ctx, db, "SELECT to_regclass($2)::oid", c.Name())
}

// under returns the tables of a query of OIDs, and then those under them. Its $1 is the publication's name.
func (c *Capture) under(ctx context.Context, db pg.DB, roots string, args ...any) ([]member, error) {
	return pg.Structs[member](ctx, db, `
		WITH RECURSIVE tree(oid, root) AS (
			SELECT *, true FROM (`+roots+`) roots UNION SELECT inhrelid, false FROM tree JOIN pg_inherits ON inhparent = tree.oid)
		SELECT c.oid, format('%I.%I', n.nspname, c.relname), root, c.relkind::text, c.relpersistence = 'p',
			EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate AND indisvalid),
			ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
				AND (c.relreplident = 'f' OR attnum = ANY (i.indkey[0:i.indnkeyatts - 1]))),
			ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped
				AND attgenerated <> '' AND (attgenerated = 'v' OR current_setting('server_version_num')::integer < 180000)),
			coalesce((SELECT min(r.oid) FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
				WHERE p.pubname = $1 AND (r.prrelid = c.oid OR r.prrelid IN (SELECT relid FROM pg_partition_ancestors(c.oid)))), 0)
		FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
			AND (c.relreplident = 'd' AND i.indisprimary OR c.relreplident = 'i' AND i.indisreplident)
		ORDER BY root DESC, c.oid`, append([]any{c.publication}, args...)...)
}

// refuse says why the source cannot be captured, if it cannot.
func (c *Capture) refuse(members []member, s server) error {
	if len(members) == 0 {
		return fault.Permanentf("bring it back, or correct source.table", "the source table %s does not exist", c.Layout.Source)
	}
	// What harms the application comes before what only keeps us from working.
	for _, check := range []func(member, server) error{c.refuseHarm, c.refuseBlindness} {
		for _, m := range members {
			if err := check(m, s); err != nil && m.holdsRows() {
				return err
			}
		}
	}
	return nil
}

func (c *Capture) refuseHarm(m member, s server) error {
	const harm = "PostgreSQL refuses its updates and deletes while they are published"
	if m.Kind == "r" && len(m.Identity) == 0 {
		return fault.Permanentf(c.identityRemedy(m), "%s has no replica identity, so %s", m.Name, harm)
	}
	for _, name := range m.Unsent {
		if s.publishesGenerated() && slices.Contains(m.Identity, name) {
			return fault.Permanentf(c.identityRemedy(m), "the replica identity of %s has the virtual column %q in it, so %s", m.Name, name, harm)
		}
	}
	return nil
}

func (c *Capture) refuseBlindness(m member, _ server) error {
	switch {
	case m.Kind != "r":
		return fault.Permanentf("detach it, or use `capture: snapshot`", "%s is a foreign table, so its changes cannot be captured", m.Name)
	case !m.Logged:
		return fault.Permanentf(fmt.Sprintf("run ALTER TABLE %s SET LOGGED, or use `capture: trigger`", m.Name),
			"%s is unlogged, so its changes never reach the write-ahead log", m.Name)
	}
	for _, name := range c.Key().Names() {
		if slices.Contains(m.Unsent, name) {
			return fault.Permanentf("name other columns as source.key, or use `capture: trigger`",
				"the key column %q of %s is generated, and this server does not publish it", name, m.Name)
		}
		if !slices.Contains(m.Identity, name) {
			return fault.Permanentf(c.identityRemedy(m),
				"the key column %q is not within the replica identity of %s, so the log would not say which row was deleted", name, m.Name)
		}
	}
	return nil
}

func (c *Capture) identityRemedy(m member) string {
	return fmt.Sprintf("run ALTER TABLE %s REPLICA IDENTITY with DEFAULT if its primary key covers %s, with USING INDEX and a unique index "+
		"that does, or with FULL, which logs whole rows; or use `capture: trigger`", m.Name, pg.Quoted(c.Key().Names()))
}
