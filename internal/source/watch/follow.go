package watch

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/table"
)

// follow passes on the distinct keys that each log's values lead to, a part at a time.
func (c *Capture) follow(ctx context.Context, values [][]string, each func(keys []string) error) error {
	var queries []string
	var args []any
	for i := range values {
		if len(values[i]) > 0 {
			args = append(args, values[i])
			queries = append(queries, c.keysOf(i, c.changed(i, fmt.Sprintf("$%d", len(args)))))
		}
	}
	if len(queries) == 0 {
		return nil
	}
	var passing error
	err := c.Snapshot(ctx, func(tx pgx.Tx) error {
		return table.EachPart(ctx, tx, "SELECT DISTINCT * FROM ("+strings.Join(queries, " UNION ALL ")+") k", args, func(keys []string) error {
			passing = each(keys)
			return passing
		})
	})
	switch {
	case err == nil || passing != nil:
		return err
	case fault.OfRow(err): // the value stays in the log, so trying again would never get past it
		return &source.GapError{Routine: true, Cause: fmt.Sprintf("source.watch could not find the keys of a changed row: %v", err)}
	}
	return fault.WithRemedy(fmt.Errorf("finding the keys of the changed rows: %w", err),
		"see that source.watch fits its tables, and that the role may read them; `georefresh check` shows what is missing")
}

// changed is a query of an entry's columns, from a text[] of values in its log.
func (c *Capture) changed(entry int, values string) string {
	columns := c.Layout.Watched[entry].Columns
	return fmt.Sprintf("SELECT * FROM (SELECT %s FROM unnest(%s::text[]) value) changed (%s)",
		columns.Typed("value"), values, names("", columns.Names()))
}

// keysOf is a query of the layer's keys, given a query of an entry's columns.
func (c *Capture) keysOf(entry int, rows string) string {
	w := c.Layout.Watched[entry]
	if w.Via == nil {
		if w.Query != "" {
			rows = w.Over(rows)
		}
		parts := pg.List(c.Key(), func(_ int, k pg.Column) string { return "k." + pg.Name(k.Name) + "::" + k.KeyType() + "::text" })
		return fmt.Sprintf("SELECT ARRAY[%s]::text FROM (%s) k (%s)", parts, rows, names("", c.Key().Names()))
	}
	queries := make([]string, len(w.Via))
	for i, earlier := range w.Via {
		via := c.Layout.Watched[earlier]
		queries[i] = c.keysOf(earlier, fmt.Sprintf("SELECT %s FROM %s via WHERE (%s) IN (%s)",
			via.Columns.Columns("via"), via.Table.SQL(), names("via.", w.Match), rows))
	}
	return strings.Join(queries, " UNION ALL ")
}

func names(prefix string, columns []string) string {
	return pg.List(columns, func(_ int, name string) string { return prefix + pg.Name(name) })
}

// probe finds a mistake in an entry now, and not at its table's first change.
func (c *Capture) probe(ctx context.Context) error {
	return pg.Read(ctx, c.DB, func(tx pgx.Tx) error {
		for i, w := range c.Layout.Watched {
			if err := c.probeEntry(ctx, tx, i); err != nil {
				return fault.WithRemedy(fmt.Errorf("the way from %s to the layer's keys: %w", w.Table, err), "correct source.watch")
			}
		}
		return nil
	})
}

func (c *Capture) probeEntry(ctx context.Context, tx pgx.Tx, entry int) error {
	rows := c.changed(entry, "NULL")
	if w := c.Layout.Watched[entry]; w.Query != "" {
		columns, err := pg.Describe(ctx, tx, w.Over(rows))
		if err != nil {
			return err
		} else if len(columns) != len(c.Key()) {
			return fault.Permanentf("have it select just the layer's key: "+pg.Quoted(c.Key().Names()), "its query gives %d columns", len(columns))
		}
	}
	_, err := pg.Describe(ctx, tx, c.keysOf(entry, rows))
	return err
}
