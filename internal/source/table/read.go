package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// Read implements [source.Reader].
func (t *Table) Read(ctx context.Context, s source.Selection, order func(func() error) error, each func(source.Row) error) error {
	return t.Snapshot(ctx, func(tx pgx.Tx) error {
		if err := order(func() error { return pg.ExecAll(ctx, tx, "SELECT") }); err != nil {
			return err
		}
		return t.ReadIn(ctx, tx, s, each)
	})
}

// ReadIn implements [source.Local].
func (t *Table) ReadIn(ctx context.Context, tx pgx.Tx, s source.Selection, each func(source.Row) error) error {
	partial := map[string]bool{}
	// NULL equals nothing, so the look-up below would take these rows for deleted.
	if key := t.Key(); t.hasPartial(s.Keys) {
		from := fmt.Sprintf("%s t WHERE %s AND %s = ANY ($1::text[])", t.layer(source.Filter{}), key.Partial("t"), key.Text("t"))
		err := t.stream(ctx, tx, reading{found: "true", key: key.Text("t"), from: from, args: []any{s.Keys}}, func(row source.Row) error {
			partial[row.Key] = true
			row.Problem = "the key has a NULL in it"
			return each(row)
		})
		if err != nil {
			return err
		}
	}
	r, err := t.selected(ctx, tx, s)
	if err != nil {
		return err
	}
	return t.stream(ctx, tx, r, func(row source.Row) error {
		if partial[row.Key] {
			return nil
		}
		return each(row)
	})
}

// hasPartial reports whether any of the keys may have a NULL in it.
func (t *Table) hasPartial(keys []string) bool {
	return t.Key().Nullable() && slices.ContainsFunc(keys, func(k string) bool { return strings.Contains(k, "NULL") })
}

// reading is the parts of a query of rows t: whether there is one, its key's text, and where it comes from.
type reading struct {
	found, key, from string
	args             []any
}

func (t *Table) selected(ctx context.Context, tx pgx.Tx, s source.Selection) (reading, error) {
	key := t.Key()
	if s.Keys == nil {
		where, args := key.Whole("t")+" AND "+key.Compare("t", "<=", "$1::text"), []any{*s.Last}
		if s.After != nil {
			where, args = where+" AND "+key.Compare("t", ">", "$2::text"), append(args, *s.After)
		}
		return reading{found: "true", key: key.Text("t"), from: t.layer(s.Filter) + " t WHERE " + where, args: args}, nil
	}
	join, args, err := t.lookup(ctx, tx, s.Keys, source.Filter{})
	return reading{
		found: t.found(), args: args,
		key: fmt.Sprintf("CASE WHEN %s THEN %s ELSE k.key END", t.found(), key.Text("t")),
		// Two texts can be one key, such as 1.0 and 1.00.
		from: fmt.Sprintf("(SELECT DISTINCT ON (%s) key FROM unnest($1::text[]) key) k %s", key.Typed("key"), join),
	}, err
}

// vertices is the SQL for [source.Row.Vertices].
func (t *Table) vertices() string {
	if t.Layout.GeometrySQL != "" {
		return "NULL::integer"
	}
	return "ST_NPoints(t." + pg.Name(t.Layout.SourceGeometry.Name) + "::geometry)"
}

// stream passes the rows on as the server sends them, in text and undecoded.
func (t *Table) stream(ctx context.Context, tx pgx.Tx, r reading, each func(source.Row) error) error {
	sql := fmt.Sprintf("SELECT %s, %s, %s, %s FROM %s", r.found, r.key, t.vertices(),
		pg.List(t.Layout.Inputs, func(_ int, c layout.Input) string { return "t." + pg.Name(c.Name) }), r.from)
	rows, err := tx.Query(ctx, sql, append([]any{pgx.QueryResultFormats{pgx.TextFormatCode}}, r.args...)...)
	if err != nil {
		return t.Explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		raw := rows.RawValues()
		row := source.Row{Key: string(raw[1])}
		if raw[0][0] == 't' {
			row.Vertices, row.Values = raw[2], raw[3:]
		}
		if err := each(row); err != nil {
			return err
		}
	}
	return t.Explain(rows.Err())
}

// Probe implements [source.Reader].
func (t *Table) Probe(ctx context.Context, f source.Filter) error {
	if f.BBox != nil && t.Layout.GeometrySQL != "" {
		return fault.Permanentf("use --where on the columns that it is made of",
			"source.geometry is an expression, so the source %s has no shapes to hold against a box", t.Layout.Source)
	}
	return t.Snapshot(ctx, func(tx pgx.Tx) error {
		return t.Explain(pg.ExecAll(ctx, tx, fmt.Sprintf("SELECT FROM %s t ORDER BY %s LIMIT 0", t.layer(f), t.Key().Columns("t"))))
	})
}

// Explain names the table and the remedy in an error from reading it.
func (t *Table) Explain(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("reading the source %s: %w", t.Layout.Source, err)
	rights := "the role needs SELECT on the table, and BYPASSRLS if row-level security hides rows from it"
	sql := "source.where, and a backfill's --where,"
	if !t.IsTable() {
		rights += "; for a table under a view that is the view's owner, unless the view has security_invoker"
		sql = "the " + layout.KindNames[t.Layout.SourceKind] + ", " + sql
	}
	if fault.Code(err) == pgerrcode.InsufficientPrivilege {
		return fault.WithRemedy(err, rights)
	}
	return fault.WithRemedy(err, "see that "+sql+" are valid SQL for every row")
}
