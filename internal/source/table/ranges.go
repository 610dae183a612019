package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// rangeEnd is the last key of a range, with the rows and bytes up to it.
type rangeEnd struct {
	Key   string
	Rows  int
	Bytes int64
}

// Ranges implements [source.Reader]. Each range is found in a snapshot of its
// own, so that planning a large table holds back no vacuum.
func (t *Table) Ranges(ctx context.Context, f source.Filter, limit config.Batch, each func(source.Selection, int) error) error {
	if err := t.partialKeys(ctx, f, limit, each); err != nil {
		return err
	}
	var after *string
	// Running sums cost twice as much as one sum, so they wait until rows have proved too heavy.
	for heavy := false; ; {
		end, err := t.rangeAfter(ctx, f, after, limit, heavy)
		if err != nil || end.Rows == 0 {
			return err
		}
		if !heavy && end.Bytes > int64(limit.Bytes) {
			heavy = true
			continue
		}
		if err := each(source.Selection{After: after, Last: &end.Key, Filter: f}, end.Rows); err != nil || !heavy && end.Rows < limit.Rows {
			return err
		}
		after, heavy = &end.Key, end.Rows < limit.Rows
	}
}

// rangeAfter finds the end of the next range, which has no rows if there is none. It keeps to the limit's bytes only if heavy.
func (t *Table) rangeAfter(ctx context.Context, f source.Filter, after *string, limit config.Batch, heavy bool) (end rangeEnd, err error) {
	key, above, args := t.Key(), "true", []any{limit.Rows}
	if after != nil {
		above, args = key.Compare("t", ">", "$2::text"), append(args, *after)
	}
	rows := fmt.Sprintf("(SELECT %[1]s, %[2]s AS georefresh_size FROM %[3]s t WHERE %[4]s AND %[5]s ORDER BY %[1]s LIMIT $1) t",
		key.Columns("t"), t.size(), t.layer(f), key.Whole("t"), above)
	last := pg.List(key, func(_ int, c pg.Column) string { return "(array_agg(t." + pg.Name(c.Name) + "::text))[count(*)]" })
	query := fmt.Sprintf("SELECT ARRAY[%s]::text, count(*), sum(georefresh_size)::bigint FROM %s HAVING count(*) > 0", last, rows)
	if heavy {
		query = fmt.Sprintf(`
			SELECT %[1]s, georefresh_n, georefresh_total::bigint FROM (
				SELECT %[2]s, row_number() OVER w AS georefresh_n, sum(t.georefresh_size) OVER w AS georefresh_total
				FROM %[3]s WINDOW w AS (ORDER BY %[2]s ROWS UNBOUNDED PRECEDING)) t
			WHERE t.georefresh_n = 1 OR t.georefresh_total <= %[4]d
			ORDER BY t.georefresh_n DESC LIMIT 1`, key.Text("t"), key.Columns("t"), rows, int64(limit.Bytes))
	}
	err = t.Snapshot(ctx, func(tx pgx.Tx) error {
		ends, err := pg.Structs[rangeEnd](ctx, tx, query, args...)
		if len(ends) > 0 {
			end = ends[0]
		}
		return t.Explain(err)
	})
	return end, err
}

// partialKeys lists the keys with a NULL in them, which no range contains.
func (t *Table) partialKeys(ctx context.Context, f source.Filter, limit config.Batch, each func(source.Selection, int) error) error {
	if !t.Key().Nullable() {
		return nil
	}
	var keys []string
	err := t.Snapshot(ctx, func(tx pgx.Tx) (err error) {
		keys, err = pg.Values[string](ctx, tx,
			fmt.Sprintf("SELECT DISTINCT %s FROM %s t WHERE %s", t.Key().Text("t"), t.layer(f), t.Key().Partial("t")))
		return t.Explain(err)
	})
	if err != nil {
		return err
	}
	for part := range slices.Chunk(keys, limit.Rows) {
		if err := each(source.Selection{Keys: part}, len(part)); err != nil {
			return err
		}
	}
	return nil
}
