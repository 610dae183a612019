package watch

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source/table"
)

// Risks implements [source.Capture].
func (c *Capture) Risks(ctx context.Context) ([]string, error) {
	risks, err := c.ChangeRisks(ctx)
	if err != nil {
		return nil, err
	}
	for i, w := range c.Layout.Watched {
		var found []string
		switch {
		case w.Via != nil:
			found, err = c.unindexed(ctx, w)
		case w.Query != "":
			found, err = c.scanning(ctx, i)
		default:
			found, err = c.namesake(ctx, i)
		}
		if err != nil {
			return nil, err
		}
		risks = append(risks, found...)
	}
	return risks, nil
}

func (c *Capture) unindexed(ctx context.Context, w layout.Watched) ([]string, error) {
	via, err := pg.Inspect(ctx, c.DB, c.Layout.Watched[w.Via[0]].Table)
	if err != nil || via == nil || slices.ContainsFunc(w.Match, func(column string) bool {
		return via.IsIndexed("btree", column) || via.IsIndexed("hash", column)
	}) {
		return nil, err
	}
	return []string{fmt.Sprintf("%s has no index on %s, so each change to %s scans it; run CREATE INDEX ON %[1]s (%[4]s)",
		via.Table, pg.Quoted(w.Match), w.Table, names("", w.Match))}, nil
}

func (c *Capture) scanning(ctx context.Context, entry int) (risks []string, err error) {
	w := c.Layout.Watched[entry]
	scanned, err := c.Scans(ctx, w.Over(c.changed(entry, table.AnyValues)))
	for _, name := range scanned {
		risks = append(risks, fmt.Sprintf("each change to %s scans %s; index the columns by which its query in source.watch joins that table", w.Table, name))
	}
	return risks, err
}

// namesake warns of the likeliest slip: a table that is taken to have the layer's
// key, while its column of that name, such as id, is a key of its own.
func (c *Capture) namesake(ctx context.Context, entry int) ([]string, error) {
	first, w := c.Layout.Watched[0], c.Layout.Watched[entry]
	if w.Table == first.Table || !first.HoldsKey() || !w.Assumed {
		return nil, nil
	}
	var tied bool
	err := c.DB.QueryRow(ctx, `
		SELECT EXISTS (
			SELECT FROM pg_constraint k JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
			WHERE k.contype = 'f' AND k.conrelid = to_regclass($1) AND k.confrelid = to_regclass($2) AND a.attname = ANY ($3))`,
		w.Table.SQL(), first.Table.SQL(), w.Columns.Names()).Scan(&tied)
	if err != nil || tied {
		return nil, err
	}
	return []string{fmt.Sprintf("%s of %s is taken for the layer's key, though no foreign key ties it to %s; if it is, "+
		"say so with `key` in source.watch, and otherwise give the table a `match`", pg.Quoted(w.Columns.Names()), w.Table, first.Table)}, nil
}
