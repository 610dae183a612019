package check

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
)

// The queries here go by the catalog's rows and not by regclass, which refuses
// to look into a schema that the role may not use.

const (
	stateSchema = "georefresh"
	readWrite   = "SELECT, INSERT, UPDATE, DELETE"
)

type schemaRights struct{ exists, use, create bool }

func (db *database) schema(ctx context.Context, name string) (s schemaRights, err error) {
	err = db.pool.QueryRow(ctx, `
		SELECT oid IS NOT NULL, has_schema_privilege(oid, 'USAGE') IS TRUE, has_schema_privilege(oid, 'CREATE') IS TRUE
		FROM (SELECT) one LEFT JOIN pg_namespace ON nspname = $1`, name).Scan(&s.exists, &s.use, &s.create)
	return s, err
}

// mayCreateIn reports whether the role can make a table in a schema, and first the schema if need be.
func (db *database) mayCreateIn(s schemaRights) bool {
	return s.use && s.create || !s.exists && db.mayCreate
}

type tableRights struct {
	OID          uint32
	Schema, Name string
	// Owner is set where the role owns the table and all its partitions.
	Owner                          bool
	Select, Insert, Update, Delete bool
	// Filtered is set where row-level security applies to the role.
	Filtered bool
}

func (t *tableRights) table() config.Table { return config.Table{Schema: t.Schema, Name: t.Name} }

// table returns nil if there is no such table.
func (db *database) table(ctx context.Context, name config.Table) (*tableRights, error) {
	found, err := pg.Structs[tableRights](ctx, db.pool, `
		SELECT c.oid, n.nspname, c.relname,
			(WITH RECURSIVE tree(oid) AS (SELECT c.oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid)
			 SELECT bool_and(pg_has_role(relowner, 'USAGE')) FROM tree JOIN pg_class USING (oid)),
			has_table_privilege(c.oid, 'SELECT'), has_table_privilege(c.oid, 'INSERT'),
			has_table_privilege(c.oid, 'UPDATE'), has_table_privilege(c.oid, 'DELETE'), row_security_active(c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relname = $2 AND CASE WHEN $1 = '' THEN pg_table_is_visible(c.oid) ELSE n.nspname = $1 END`, name.Schema, name.Name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// closedTables returns, as SQL, the tables in georefresh's schema that the role
// may not both read and write: either those of the captures, or those of the state.
func (db *database) closedTables(ctx context.Context, ofCaptures bool) ([]string, error) {
	names, err := pg.Values[string](ctx, db.pool, `
		SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND c.relkind IN ('r', 'p') AND starts_with(c.relname, 'audit_') = $2
		  AND EXISTS (SELECT FROM string_to_table($3, ', ') needed WHERE NOT has_table_privilege(c.oid, needed))
		ORDER BY 1`, stateSchema, ofCaptures, readWrite)
	for i, name := range names {
		names[i] = pg.Name(stateSchema, name)
	}
	return names, err
}

// needSchema sees that the role can create tables in a schema.
//
// The role is not made the schema's owner, who could replace an audit table and
// so run code with the rights of the DBA who owns its trigger function.
func (c *checker) needSchema(ctx context.Context, db *database, name, purpose string) error {
	s, err := db.schema(ctx, name)
	if err != nil || s.use && s.create {
		return err
	}
	if !s.exists {
		db.run(createSchema(name))
	}
	db.grant("USAGE, CREATE", "SCHEMA "+pg.Name(name))
	switch {
	case s.exists:
		c.lacksf("the role %s needs USAGE and CREATE on the schema %s, for %s", db.role, pg.Name(name), purpose)
	case !db.mayCreate:
		c.lacksf("the role %s has no CREATE on the database %s, to make the schema %s for %s", db.role, db.name, pg.Name(name), purpose)
	}
	return nil
}

// needAccess sees that the role can reach a table, and that no policy hides rows from it.
func (c *checker) needAccess(ctx context.Context, db *database, t *tableRights) error {
	if t.Filtered {
		db.remark("A row that a policy hides would look deleted. This lifts row-level security for the role on every table.")
		db.run("ALTER ROLE " + pg.Name(db.role) + " BYPASSRLS")
		c.lacksf("row-level security on %s may hide rows from the role %s, which needs BYPASSRLS", t.table(), db.role)
	}
	return c.needUsage(ctx, db, t.Schema)
}

func (c *checker) needUsage(ctx context.Context, db *database, schema string) error {
	s, err := db.schema(ctx, schema)
	if err == nil && !s.use {
		db.grant("USAGE", "SCHEMA "+pg.Name(schema))
		c.lacksf("the role %s has no USAGE on the schema %s", db.role, pg.Name(schema))
	}
	return err
}

// createSchema spells georefresh's own schema as the capture does, so that the script has it once.
func createSchema(name string) string {
	if name != stateSchema {
		name = pg.Name(name)
	}
	return "CREATE SCHEMA IF NOT EXISTS " + name
}
