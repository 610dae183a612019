package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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

// keysAtOnce is how many keys can commit together with the places that they stand for. Those
// of a larger change go ahead, and are read once more if the step dies or a rival overtakes it.
const keysAtOnce = 100_000

var errOvertaken = errors.New("another run has spooled these changes")

// fill spools the keys of all that the logs have by now, and returns the places after it.
func (c *Capture) fill(ctx context.Context, p position, head spool.Head) (places, error) {
	for {
		logs, err := c.fillFrom(ctx, p, head)
		if !errors.Is(err, errOvertaken) {
			return logs, err
		}
		if head, err = c.spool.Head(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Capture) fillFrom(ctx context.Context, p position, head spool.Head) (places, error) {
	logs, drained := p.spooled(head), make([]bool, len(c.logs))
	before := logs.digest()
	var found []string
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
		err := c.follow(ctx, values, func(keys []string) (err error) {
			if found = append(found, keys...); len(found) >= keysAtOnce {
				err, found = c.write(ctx, head, found, head.Position), nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if logs.digest() == before {
		return logs, nil
	}
	done, err := json.Marshal(progress{From: p.Origin, To: logs})
	if err != nil {
		return nil, err
	}
	return logs, c.write(ctx, head, found, done)
}

// portion is how much of a log is followed at once. What a query needs may be as large as a shape.
func (c *Capture) portion(log int) config.Batch {
	if c.Layout.Watched[log].Query != "" {
		return config.Batch{Rows: 500}
	}
	return config.Batch{Rows: 50_000}
}

// write appends keys and moves the spool's position, unless a rival has moved it since
// from. It is one short transaction, so that no lock waits for the source.
func (c *Capture) write(ctx context.Context, from spool.Head, keys []string, to []byte) error {
	return pg.Write(ctx, c.state, func(tx pgx.Tx) error {
		w, err := c.spool.Lock(ctx, tx)
		if err != nil {
			return err
		} else if !bytes.Equal(w.Position, from.Position) {
			return errOvertaken
		}
		if err := w.Append(ctx, keys, time.Now()); err != nil {
			return err
		}
		return w.SetPosition(ctx, to)
	})
}
