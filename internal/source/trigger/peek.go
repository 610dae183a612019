package trigger

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/table"
)

// Peek implements [source.Capture]. Its windows go into no checkpoint, so they need
// no tick. The keys that adopt would audit are read from their partitions instead.
func (c *Capture) Peek(ctx context.Context, at source.Checkpoint, limit config.Batch, each func(source.Page) error) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	p, added, err := c.verify(ctx, p)
	if err != nil {
		return err
	}
	for resumed := p.Window != nil; ; {
		page, err := c.nextPage(ctx, &p, limit)
		if err != nil {
			return err
		}
		if !page.More && !resumed {
			return c.peekAdded(ctx, page.Keys, added, limit, each)
		}
		if err := each(page); err != nil {
			return err
		}
		if !page.More {
			p.Done, p.Window, resumed = p.Window.Snapshot, nil, false
		}
	}
}

// peekAdded passes on a backlog's last keys, followed by those of the parts that are yet to be adopted.
func (c *Capture) peekAdded(ctx context.Context, last []string, added []table.Part, limit config.Batch, each func(source.Page) error) error {
	if len(added) == 0 {
		return each(source.Page{Keys: last})
	}
	var adopted []string
	if err := c.DB.QueryRow(ctx, "SELECT adopted FROM "+c.readers()+" WHERE reader = $1", c.reader).Scan(&adopted); err != nil {
		return err
	}
	pages := &pager{reader: c, limit: limit, each: each, has: map[string]bool{}}
	if err := pages.add(ctx, last); err != nil {
		return err
	}
	for _, part := range added {
		for after, more := "", !slices.Contains(adopted, part.Stamp); more; {
			keys, err := c.keysWithin(ctx, part, after, limit.Rows)
			if err != nil {
				return err
			}
			if more = len(keys) == limit.Rows; more {
				after = keys[len(keys)-1]
			}
			if err := pages.add(ctx, keys); err != nil {
				return err
			}
		}
	}
	for len(pages.keys) > 0 {
		if err := pages.pass(ctx, false); err != nil {
			return err
		}
	}
	return nil
}

// keysWithin returns a part's next keys after one, or its first ones after "".
func (c *Capture) keysWithin(ctx context.Context, part table.Part, after string, most int) (keys []string, err error) {
	key := c.Key()
	above, args := "true", []any{most}
	if after != "" {
		above, args = key.Compare("t", ">", "$2::text"), append(args, after)
	}
	err = c.Snapshot(ctx, func(tx pgx.Tx) error {
		within, err := table.Within(ctx, tx, part.OID)
		if err != nil {
			return err
		}
		keys, err = pg.Values[string](ctx, tx, fmt.Sprintf("SELECT %s AS georefresh_key FROM %s t WHERE %s AND %s AND %s ORDER BY %s LIMIT $1",
			key.Text("t"), c.Name(), within, key.Whole("t"), above, key.Columns("t")), args...)
		return c.Explain(err)
	})
	return keys, err
}

// pager cuts a stream of keys into pages of distinct ones.
type pager struct {
	reader source.Reader
	limit  config.Batch
	each   func(source.Page) error
	keys   []string
	has    map[string]bool
}

func (p *pager) add(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if p.has[key] {
			continue
		}
		if len(p.keys) == p.limit.Rows {
			if err := p.pass(ctx, true); err != nil {
				return err
			}
		}
		p.keys, p.has[key] = append(p.keys, key), true
	}
	return nil
}

// pass hands over as many of the waiting keys as fit a batch.
func (p *pager) pass(ctx context.Context, more bool) error {
	n, err := p.reader.Fit(ctx, p.keys, p.limit.Bytes)
	if err != nil {
		return err
	}
	page := source.Page{Keys: p.keys[:n], More: more || n < len(p.keys)}
	for _, key := range page.Keys {
		delete(p.has, key)
	}
	p.keys = p.keys[n:]
	return p.each(page)
}
