package watch

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
)

// Detect implements [source.Capture].
func (c *Capture) Detect(ctx context.Context, at source.Checkpoint, limit config.Batch) (source.Page, error) {
	p, head, err := c.verify(ctx, at)
	if err != nil {
		return source.Page{}, err
	}
	next := p
	if !p.Cursor.InBacklog() {
		if next.Logs, err = c.fill(ctx, p, head); err != nil {
			return source.Page{}, err
		}
	}
	page, cursor, err := c.spool.Page(ctx, p.Cursor, limit)
	if err != nil || cursor == p.Cursor && slices.Equal(next.Logs, p.Logs) {
		return page, err
	}
	next.Cursor = cursor
	page.Next, err = json.Marshal(next)
	return page, err
}

// fill spools the keys of all that the logs have by now, and returns the places after it.
func (c *Capture) fill(ctx context.Context, p position, head spool.Head) (places, error) {
	logs, drained := p.spooled(head), make([]bool, len(c.logs))
	before := logs.digest()
	for slices.Contains(drained, false) {
		// The logs are followed together, so that a key which several lead to comes once.
		values := make([][]string, len(c.logs))
		for i, log := range c.logs {
			if drained[i] {
				continue
			}
			page, err := log.Detect(ctx, source.Checkpoint(logs[i]), c.portion(i))
			if err != nil {
				return nil, err
			}
			if values[i], drained[i] = page.Keys, !page.More; page.Next != nil {
				logs[i] = string(page.Next)
			}
		}
		err := c.follow(ctx, values, func(keys []string) error {
			return c.write(ctx, func(w *spool.Writer) error { return w.Append(ctx, keys, time.Now()) })
		})
		if err != nil {
			return nil, err
		}
	}
	if logs.digest() == before {
		return logs, nil
	}
	done, err := json.Marshal(progress{From: p.Logs.digest(), To: logs})
	if err != nil {
		return nil, err
	}
	return logs, c.write(ctx, func(w *spool.Writer) error { return w.SetPosition(ctx, done) })
}

// portion is how much of a log is followed at once. What a query needs may be as large as a shape.
func (c *Capture) portion(log int) config.Batch {
	if c.Layout.Watched[log].Query != "" {
		return config.Batch{Rows: 500}
	}
	return config.Batch{Rows: 50_000}
}

// write is one short transaction on the spool, so that no lock waits for the source.
// A step that dies between two of them leaves keys that are only read once more.
func (c *Capture) write(ctx context.Context, fn func(*spool.Writer) error) error {
	return pg.Write(ctx, c.state, func(tx pgx.Tx) error {
		w, err := c.spool.Lock(ctx, tx)
		if err != nil {
			return err
		}
		return fn(w)
	})
}
