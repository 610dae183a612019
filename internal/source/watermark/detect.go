package watermark

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// phase is the part of the table that a pass is in. NULL has no place in an
// order, so rows with one in the column or in the key get their own turn.
type phase int

const (
	valued phase = iota
	unvalued
	partialKeys
	through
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
	if p.Pass == nil {
		if err := c.observe(ctx, &p); err != nil {
			return page, err
		}
		if err := c.sumUp(ctx, &p); err != nil {
			return page, err
		}
	}
	err = c.Snapshot(ctx, func(tx pgx.Tx) error {
		w, err := c.verify(ctx, tx, &p)
		if err != nil {
			return err
		}
		page, err = c.page(ctx, tx, &p, w, limit)
		return err
	})
	if err != nil {
		return page, err
	}
	if !page.More {
		p.finish()
	}
	page.Next, err = json.Marshal(p)
	return page, err
}

// page reads the pass's next keys, and moves its cursor past them.
func (c *Capture) page(ctx context.Context, tx pgx.Tx, p *position, w column, limit config.Batch) (page source.Page, err error) {
	type entry struct {
		Key   string
		Value *string
	}
	var before []pass // the cursor before each key
	for p.Pass.Phase != through && !page.More {
		room := limit.Rows - len(page.Keys)
		var entries []entry
		if query, args := c.query(*p, w); query != "" {
			if entries, err = pg.Structs[entry](ctx, tx, fmt.Sprintf("%s LIMIT %d", query, room+1), args...); err != nil {
				return page, c.Explain(err)
			}
		}
		for _, e := range entries[:min(room, len(entries))] {
			page.Keys, before = append(page.Keys, e.Key), append(before, *p.Pass)
			p.Pass.Key, p.Pass.Value = &e.Key, e.Value
		}
		if page.More = len(entries) > room; !page.More {
			p.Pass.Phase, p.Pass.Key, p.Pass.Value = p.Pass.Phase+1, nil, nil
		}
	}

	n, err := c.FitIn(ctx, tx, page.Keys, limit.Bytes)
	if err == nil && n < len(page.Keys) {
		page.Keys, page.More, *p.Pass = page.Keys[:n], true, before[n]
	}
	return page, err
}

// query selects the rest of the pass's present phase, in the cursor's order. It
// is "" where the table's constraints rule the phase out.
func (c *Capture) query(p position, w column) (query string, args []any) {
	key, cursor := c.Key(), p.Pass
	var where, order, after string
	switch {
	case cursor.Phase == valued:
		where, order = p.Floor.Bound.above(w)+" AND "+key.Whole("t"), w.sql()+", "+key.Columns("t")
		if cursor.Key != nil {
			value := pg.Literal(*cursor.Value) + "::" + w.Bare
			after = fmt.Sprintf("%s >= %s AND (%s) > (%s, %s)", w.sql(), value, order, value, key.Typed("$1::text"))
		}
	case cursor.Phase == unvalued && !w.NotNull:
		where, order = w.sql()+" IS NULL AND "+key.Whole("t"), key.Columns("t")
		after = key.Compare("t", ">", "$1::text")
	case cursor.Phase == partialKeys && key.Nullable():
		where, order = fmt.Sprintf("(%s OR %s IS NULL) AND %s", p.Floor.Bound.above(w), w.sql(), key.Partial("t")), key.Text("t")
		after = order + " > $1::text"
	default:
		return "", nil
	}
	if cursor.Key != nil {
		where, args = where+" AND "+after, []any{*cursor.Key}
	}
	return fmt.Sprintf("SELECT %s AS georefresh_key, %s::text AS georefresh_value FROM %s t WHERE %s AND %s AND %s ORDER BY %s",
		key.Text("t"), w.sql(), c.Name(), where, c.writtenSince(p.Seen), c.timely(p, w), order), args
}

// timely is the SQL that leaves a row written since the pass began to the next one, so
// that the pass ends however busy the source is; but not if the floor may pass it.
func (c *Capture) timely(p position, w column) string {
	early := "NOT " + c.writtenSince(p.Pass.XMax)
	switch {
	case c.IsTable():
	case p.Newest == nil:
		early = "true"
	case w.IsInteger():
		early = w.sql() + " IS NULL"
	default: // a value up to now can only have been written since
		early = fmt.Sprintf("(%s <= %s) IS NOT TRUE", w.sql(), w.now())
	}
	if p.Newest == nil {
		return early
	}
	return fmt.Sprintf("(%s <= %s OR %s)", w.sql(), w.literal(*p.Newest), early)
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
