package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
)

// Setup is the DDL that makes a table fit its layout.
type Setup struct {
	Statements []string
	// Reshapes is set where the statements change or remove what tiles show.
	Reshapes bool
}

// Setup works out what the table and its view still need. earlier is the target
// under the definition before, or nil.
func (t *Table) Setup(ctx context.Context, db pg.DB, earlier *Table) (Setup, error) {
	existing, err := pg.Inspect(ctx, db, t.Layout.Target)
	if err != nil {
		return Setup{}, err
	}
	if existing == nil {
		return t.create(ctx, db)
	}
	if earlier != nil && earlier.Layout.Target != t.Layout.Target {
		earlier = nil
	}
	if standsIn, err := t.standsIn(ctx, db, existing, earlier); err != nil {
		return Setup{}, err
	} else if standsIn {
		return t.remake(ctx, db)
	}
	if err := t.checkPartitioning(ctx, db, existing, earlier); err != nil {
		return Setup{}, err
	}

	var reshape, add []string
	columns := slices.Clone(existing.Columns)
	if earlier != nil {
		reshape, columns = t.reshape(existing, earlier)
	}
	if err := t.checkKeyed(ctx, db, columns); err != nil {
		return Setup{}, err
	}
	for _, c := range t.columns() {
		if _, found := pg.Find(columns, c.Name); !found {
			add, columns = append(add, t.alter("ADD COLUMN "+pg.Name(c.Name)+" "+c.Type)), append(columns, c)
		}
	}
	before, after, err := t.view(ctx, db, columns, len(reshape) > 0, len(add) > 0)
	return Setup{
		Statements: slices.Concat(before, reshape, add, t.key(existing, earlier), t.strategyIndexes(existing.Indexes), after),
		Reshapes:   len(reshape) > 0 && !t.onlyLengthens(existing, earlier),
	}, err
}

// checkKeyed refuses to add a key column to a table that has rows, since nothing could ever match them.
func (t *Table) checkKeyed(ctx context.Context, db pg.DB, columns []pg.Column) error {
	for _, part := range t.Layout.Key {
		if _, found := pg.Find(columns, part.Name); found {
			continue
		}
		if empty, err := t.IsEmpty(ctx, db); err != nil || empty {
			return err
		}
		return fault.Permanentf("rename the key to one of its columns in transform.rename, or copy the column before making it the key, or empty the table",
			"the target %s has rows, and no column %q to match them by", t.Layout.Target, part.Name)
	}
	return nil
}

// columns lists all that the table needs, each with its definition as its type.
func (t *Table) columns() []pg.Column {
	var columns []pg.Column
	for _, f := range t.Layout.Columns() {
		columns = append(columns, f.Column)
	}
	if t.Settings.Soft() {
		columns = append(columns, pg.Column{Name: t.Settings.ActiveColumn, Type: "boolean NOT NULL DEFAULT true"})
	}
	return append(columns, pg.Column{Name: t.Settings.BatchColumn, Type: "text"})
}

func (t *Table) alter(action string) string { return "ALTER TABLE " + t.Name() + " " + action }

func (t *Table) keyColumns() string {
	return "(" + pg.List(t.Layout.Key, func(_ int, c pg.Column) string { return pg.Name(c.Name) }) + ")"
}

func (t *Table) create(ctx context.Context, db pg.DB) (Setup, error) {
	var statements []string
	schemas, err := pg.Values[string](ctx, db, "SELECT nspname FROM pg_namespace WHERE nspname = $1", t.Layout.Target.Schema)
	if err != nil {
		return Setup{}, err
	}
	if len(schemas) == 0 {
		statements = append(statements, "CREATE SCHEMA IF NOT EXISTS "+pg.Name(t.Layout.Target.Schema))
	}
	_, view, err := t.view(ctx, db, t.columns(), false, true)
	return Setup{Statements: slices.Concat(statements, t.createTable(), view)}, err
}

func (t *Table) createTable() []string {
	var lines []string
	for _, c := range t.columns() {
		lines = append(lines, pg.Name(c.Name)+" "+c.Type)
	}
	return append([]string{
		fmt.Sprintf("CREATE TABLE %s (\n\t%s,\n\tPRIMARY KEY %s\n)%s", t.Name(), strings.Join(lines, ",\n\t"), t.keyColumns(), cmp.Or(t.partitionBy(), t.room())),
		"COMMENT ON TABLE " + t.Name() + " IS " + pg.Literal(layout.OwnedComment),
	}, t.strategyIndexes(nil)...)
}

// room leaves a tenth of each page free, for rows that may change. An update then stays
// on its page, and one that leaves the shape alone touches no index.
func (t *Table) room() string {
	if t.Settings.Appends() {
		return ""
	}
	return " WITH (fillfactor = 90)"
}

// key makes the key unique, so that a row can be found by it.
func (t *Table) key(existing *pg.Relation, earlier *Table) []string {
	if earlier == nil || !t.Layout.Owned {
		// A unique index would have to cover the partition's columns too. Apply keeps the key unique anyway.
		partitioned := existing.Kind == "p"
		switch {
		case existing.IsUnique(t.Layout.Key.Names()), partitioned && existing.IsIndexed("btree", t.Layout.Key[0].Name):
			return nil
		case partitioned:
			return []string{"CREATE INDEX ON " + t.Name() + " " + t.keyColumns()}
		}
		return []string{"CREATE UNIQUE INDEX ON " + t.Name() + " " + t.keyColumns()}
	}
	if slices.Equal(earlier.Layout.SourceKey.Names(), t.Layout.SourceKey.Names()) && len(existing.Indexes) > 0 && existing.Indexes[0].Primary {
		return nil
	}
	var statements []string
	if len(existing.Indexes) > 0 && existing.Indexes[0].Primary {
		statements = append(statements, t.alter("DROP CONSTRAINT IF EXISTS "+pg.Name(existing.Indexes[0].Name)))
		for _, name := range existing.Indexes[0].Columns {
			if _, kept := pg.Find(t.columns(), name); kept {
				statements = append(statements, t.alter("ALTER COLUMN "+pg.Name(name)+" DROP NOT NULL"))
			}
		}
	}
	if t.Settings.Soft() { // a deleted row may share the new key with its successor
		statements = append(statements, fmt.Sprintf("DELETE FROM %s t WHERE NOT %s", t.Name(), t.active()))
	}
	return append(statements, t.alter("ADD PRIMARY KEY "+t.keyColumns()))
}

// SpatialIndex returns the statement that builds the index on the geometry, or
// "" if there is one. Building it after a first load is far cheaper than before.
func (t *Table) SpatialIndex(ctx context.Context, db pg.DB) (string, error) {
	existing, err := pg.Inspect(ctx, db, t.Layout.Target)
	if err != nil {
		return "", err
	}
	column := t.Layout.Geometry.Name
	if existing != nil && (existing.IsIndexed("gist", column) || existing.IsIndexed("spgist", column) || existing.IsIndexed("brin", column)) {
		return "", nil
	}
	return fmt.Sprintf("CREATE INDEX ON %s USING gist (%s)", t.Name(), pg.Name(column)), nil
}
