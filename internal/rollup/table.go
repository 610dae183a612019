package rollup

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// ownedComment tells a table that was made as a rollup, also once it is no longer kept.
const ownedComment = "A rollup, created by georefresh."

// Setup returns the statements that make the user's table fit the rollup. earlier is the rollup that is
// kept in that table so far, or nil. The table is altered in place, so that its grants and views stay.
func (k Keeper) Setup(ctx context.Context, r, earlier *Rollup) ([]string, error) {
	existing, err := pg.Inspect(ctx, k.Tx, r.Table)
	if err != nil {
		return nil, err
	} else if existing == nil {
		return k.create(ctx, r)
	}
	if existing.Comment != ownedComment && (earlier == nil || !earlier.present) || existing.Kind != "r" {
		return nil, fault.Permanentf("choose another table for the rollup, or drop this one", "%s exists, and georefresh did not make it as a rollup", r.Table)
	}
	have, err := k.columnsOf(ctx, r.Table.SQL())
	if err != nil {
		return nil, err
	}
	if earlier != nil { // any other column is the user's
		ours := append(earlier.Settings.ColumnNames(), r.Settings.ColumnNames()...)
		have = slices.DeleteFunc(have, func(c Column) bool { return !slices.Contains(ours, c.Name) })
	}

	// A column can only be added at the end, so all are replaced from the first that differs.
	want, kept := r.Columns(), 0
	for kept < min(len(have), len(want)) && have[kept] == want[kept] {
		kept++
	}
	var statements []string
	for _, c := range have[kept:] {
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s DROP %s", r.Table.SQL(), pg.Name(c.Name)))
	}
	for _, c := range want[kept:] {
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s ADD %s %s", r.Table.SQL(), pg.Name(c.Name), c.definition()))
	}
	indexed := kept >= len(r.Groups) && hasKey(existing, r)
	for _, index := range existing.Indexes { // the key of fewer groups would refuse the new rows
		if index.Unique && len(index.Columns) < len(r.Groups) && slices.Equal(index.Columns, r.Settings.GroupNames()[:len(index.Columns)]) && !indexed {
			statements = append(statements, "DROP INDEX IF EXISTS "+pg.Name(r.Table.Schema, index.Name))
		}
	}
	statements = append(statements, r.indexes(!indexed, kept < len(want) || r.Geometry != nil && !existing.IsIndexed("gist", r.Geometry.Name))...)
	if len(statements) == 0 {
		return nil, nil
	}
	// Not TRUNCATE, after which an open snapshot would see no rows.
	return append([]string{"DELETE FROM " + r.Table.SQL()}, statements...), nil
}

func hasKey(table *pg.Relation, r *Rollup) bool {
	return len(r.Groups) == 0 || slices.ContainsFunc(table.Indexes, func(i pg.Index) bool {
		return i.Unique && i.Where == "" && slices.Equal(i.Columns, r.Settings.GroupNames())
	})
}

func (k Keeper) create(ctx context.Context, r *Rollup) (statements []string, err error) {
	schemas, err := pg.Values[string](ctx, k.Tx, "SELECT nspname FROM pg_namespace WHERE nspname = $1", r.Table.Schema)
	if len(schemas) == 0 {
		statements = append(statements, "CREATE SCHEMA IF NOT EXISTS "+pg.Name(r.Table.Schema))
	}
	columns := pg.List(r.Columns(), func(_ int, c Column) string { return pg.Name(c.Name) + " " + c.definition() })
	return slices.Concat(statements, []string{
		// The room lets a total change without a write to the indexes.
		fmt.Sprintf("CREATE TABLE %s (%s) WITH (fillfactor = %d)", r.Table.SQL(), columns, groupsFill),
		"COMMENT ON TABLE " + r.Table.SQL() + " IS " + pg.Literal(ownedComment),
		// A group may be NULL, so there is no primary key, and a publication would refuse updates.
		"ALTER TABLE " + r.Table.SQL() + " REPLICA IDENTITY FULL",
	}, r.indexes(true, true)), err
}

func (r *Rollup) indexes(key, spatial bool) (statements []string) {
	if key && len(r.Groups) > 0 {
		statements = append(statements, fmt.Sprintf("CREATE UNIQUE INDEX ON %s (%s) NULLS NOT DISTINCT", r.Table.SQL(), names(r.Groups)))
	}
	if spatial && r.Geometry != nil {
		statements = append(statements, fmt.Sprintf("CREATE INDEX ON %s USING gist (%s)", r.Table.SQL(), pg.Name(r.Geometry.Name)))
	}
	return statements
}
