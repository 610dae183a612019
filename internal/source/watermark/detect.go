package watermark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/source/table"
)

// writtenSince is the SQL for the row versions of that transaction and later ones.
func (c *Capture) writtenSince(xid uint64) string {
	if xid == 0 || !c.IsTable() {
		return "true"
	}
	return fmt.Sprintf("age(t.xmin) <= age('%d'::xid8::xid)", xid)
}

// Detect implements [source.Capture].
func (c *Capture) Detect(ctx context.Context, at source.Checkpoint, limit config.Batch) (page source.Page, err error) {
	p, err := decode(at)
	if err != nil {
		return page, err
	}
	page, resumed, err := c.resume(ctx, &p, limit)
	if err == nil && !resumed {
		page, err = c.begin(ctx, &p, limit)
	}
	if err != nil {
		return page, err
	}
	if !page.More {
		p.finish()
	}
	page.Next, err = json.Marshal(p)
	return page, err
}

// resume reads the next page of the pass under way, if there is one. A pass whose
// list is gone is given up, which loses nothing, since the floor has not moved yet.
func (c *Capture) resume(ctx context.Context, p *position, limit config.Batch) (page source.Page, resumed bool, err error) {
	if p.Pass == nil {
		return page, false, nil
	}
	err = c.Snapshot(ctx, func(tx pgx.Tx) error {
		_, err := c.verify(ctx, tx, p)
		return err
	})
	if err != nil {
		return page, false, err
	}
	page, p.Spooled, err = c.spool.Page(ctx, p.Spooled, limit)
	if _, gone := errors.AsType[*source.GapError](err); gone {
		p.Pass, p.Spooled = nil, spool.Cursor{}
		return source.Page{}, false, nil
	}
	return page, true, err
}

// begin opens a pass, and returns its first page. Only a pass of several pages goes through the spool.
func (c *Capture) begin(ctx context.Context, p *position, limit config.Batch) (page source.Page, err error) {
	rest := &listing{capture: c}
	err = c.list(ctx, p, func(keys []string) error {
		if page.Keys = append(page.Keys, keys...); len(page.Keys) <= limit.Rows {
			return nil
		}
		page.Keys, keys = page.Keys[:limit.Rows], page.Keys[limit.Rows:]
		return rest.add(ctx, keys)
	})
	if err != nil {
		return page, err
	}
	if len(page.Keys) > 1 {
		n, err := c.Fit(ctx, page.Keys, limit.Bytes)
		if err != nil {
			return page, err
		}
		if err := rest.add(ctx, page.Keys[n:]); err != nil {
			return page, err
		}
		page.Keys = page.Keys[:n]
	}
	if page.More = rest.span.InBacklog(); page.More {
		p.Spooled = rest.span
	}
	return page, nil
}

// list opens a pass, and hands all its keys to each, from one snapshot. A cursor in the
// column's order would never reach a row that is written again before each of its turns.
func (c *Capture) list(ctx context.Context, p *position, each func(keys []string) error) error {
	if err := c.observe(ctx, p); err != nil {
		return err
	}
	if same, err := c.sumUp(ctx, p); same || err != nil {
		return err
	}
	return c.Snapshot(ctx, func(tx pgx.Tx) error {
		w, err := c.verify(ctx, tx, p)
		if err != nil {
			return err
		}
		// Each kind of row has its own query, since an OR would keep the planner from an index under a view.
		rows := func(where string) string {
			return fmt.Sprintf("(SELECT %s AS georefresh_key FROM %s t WHERE %s AND %s ORDER BY %s, %s)",
				c.Key().Text("t"), c.Name(), where, c.writtenSince(p.Seen), w.sql(), c.Key().Columns("t"))
		}
		query := rows(p.Floor.Bound.above(w))
		if !w.NotNull {
			query += " UNION ALL " + rows(w.sql()+" IS NULL")
		}
		return c.Explain(table.EachPart(ctx, tx, query, nil, each))
	})
}

// pending is a query of the keys, and values, of all rows that are yet to be read.
func (c *Capture) pending(ctx context.Context, at source.Checkpoint) (query string, w column, err error) {
	p, err := decode(at)
	if err != nil {
		return "", w, err
	}
	if w, err = c.column(ctx, c.DB, p.State.Table); err != nil {
		return "", w, err
	}
	where := fmt.Sprintf("(%s OR %s IS NULL) AND %s", p.Floor.Bound.above(w), w.sql(), c.writtenSince(p.Seen))
	return fmt.Sprintf("SELECT %s AS key, %s AS value FROM %s t WHERE %s", c.Key().Text("t"), w.sql(), c.Name(), where), w, nil
}

// Lag implements [source.Capture]. It may count rows that turn out to be unchanged.
func (c *Capture) Lag(ctx context.Context, at source.Checkpoint, limit int64) (lag source.Lag, err error) {
	pending, w, err := c.pending(ctx, at)
	if err != nil {
		return lag, err
	}
	if same, err := c.unchanged(ctx, at, w); same || err != nil {
		return lag, err
	}
	age := "interval '0'"
	if w.Bare == timestampTZ {
		age = "greatest(now() - min(value) FILTER (WHERE isfinite(value)), '0')"
	}
	err = c.Snapshot(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*), %s FROM (%s LIMIT %d) p", age, pending, limit)).Scan(&lag.Changes, &lag.Age)
	})
	return lag, err
}

// Vanishing implements [source.Capture].
func (c *Capture) Vanishing(ctx context.Context, at source.Checkpoint, each func([]string) error) error {
	pending, _, err := c.pending(ctx, at)
	if err != nil {
		return err
	}
	return c.Table.Vanishing(ctx, pending, nil, each)
}
