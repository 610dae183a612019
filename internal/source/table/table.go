// Package table reads the rows of a PostgreSQL table, view or query. The
// captures of such a source build on it.
package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// Table is a [source.Reader].
type Table struct {
	DB       *pgxpool.Pool
	Pipeline *config.Pipeline
	Layout   *layout.Layout
	// Target is the pool of the target's database, for a table whose rows are a layer.
	Target *pgxpool.Pool
}

// Name is the table's name in SQL, or else the query in brackets, which needs an alias.
func (t *Table) Name() string {
	if query := t.Pipeline.Source.Query; query != "" {
		return layout.Subquery(query)
	}
	return t.Layout.Source.SQL()
}

// IsTable reports whether the source is a plain or a partitioned table.
func (t *Table) IsTable() bool { return t.Layout.SourceKind == "" }

// Key is the table's key.
func (t *Table) Key() pg.Key { return t.Layout.SourceKey }

// keysOnly is set for a watched table, whose rows are no layer. The role may have rights on just a few of its columns.
func (t *Table) keysOnly() bool { return len(t.Layout.Inputs) == 0 }

// layer is a subquery of the rows that belong to the layer and match f. The
// configured SQL stands alone in it, so no name of ours can shadow a column.
func (t *Table) layer(f source.Filter) string {
	columns := pg.List(t.Layout.Inputs, func(_ int, c layout.Input) string { return pg.Name(c.Name) })
	sql := fmt.Sprintf("SELECT %s FROM %s WHERE %s AND %s", columns, layout.From(t.settings()), pg.Expression(t.Pipeline.Source.Where), pg.Expression(f.Where))
	if f.BBox != nil {
		sql += " AND " + pg.Overlaps(t.Layout.SourceGeometry, t.Pipeline.Source.SRID, f.BBox)
	}
	return "(" + sql + ")"
}

// Missing implements [source.Reader].
func (t *Table) Missing(ctx context.Context, keys []string, f source.Filter) (missing []string, err error) {
	err = t.Snapshot(ctx, func(tx pgx.Tx) error {
		join, args, err := t.lookup(ctx, tx, keys, f)
		if err != nil {
			return err
		}
		missing, err = pg.Values[string](ctx, tx, t.missing("SELECT unnest($1::text[]) AS key", join), args...)
		return t.Explain(err)
	})
	return missing, err
}

func (t *Table) missing(keys, join string) string {
	gone := "NOT " + t.found()
	if t.Layout.ActiveInput != "" {
		gone += " OR NOT t." + pg.Name(t.Layout.ActiveInput)
	}
	return fmt.Sprintf("SELECT k.key FROM (%s) k %s WHERE %s", keys, join, gone)
}

// Vanishing passes on those keys of a query that have no active row, a batch at a time.
func (t *Table) Vanishing(ctx context.Context, keys string, args []any, each func([]string) error) error {
	return t.Snapshot(ctx, func(tx pgx.Tx) error {
		return t.Explain(EachPart(ctx, tx, t.missing(keys, t.join(source.Filter{})), args, each))
	})
}
