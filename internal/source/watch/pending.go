package watch

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
)

// Peek implements [source.Capture].
func (c *Capture) Peek(ctx context.Context, at source.Checkpoint, limit config.Batch, each func(source.Page) error) error {
	p, _, err := c.verify(ctx, at)
	if err != nil {
		return err
	}
	return c.spool.Peek(ctx, p.Cursor, limit, func(head spool.Head, add func([]string) error) error {
		return c.unspooled(ctx, p.spooled(head), distinct(add))
	}, each)
}

// unspooled passes on the keys that fill would spool, and writes nothing. They may repeat.
func (c *Capture) unspooled(ctx context.Context, logs places, each func(keys []string) error) error {
	for i, log := range c.logs {
		err := log.Peek(ctx, source.Checkpoint(logs[i]), c.portion(i), func(page source.Page) error {
			values := make([][]string, len(c.logs))
			values[i] = page.Keys
			return c.follow(ctx, values, each)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// distinct leaves out the keys that it has passed on before. It serves only counts
// and trials, which can bear the remote chance of two keys with one hash.
func distinct(each func([]string) error) func([]string) error {
	seed, seen := maphash.MakeSeed(), map[uint64]bool{}
	return func(keys []string) error {
		return each(slices.DeleteFunc(keys, func(key string) bool {
			hash := maphash.String(seed, key)
			repeated := seen[hash]
			seen[hash] = true
			return repeated
		}))
	}
}

// pending returns a checkpoint's place in the spool, and the places from which the logs are not spooled yet.
func (c *Capture) pending(ctx context.Context, at source.Checkpoint) (spool.Cursor, places, error) {
	p, err := decode(at)
	if err != nil {
		return p.Cursor, nil, err
	}
	head, err := c.spool.Head(ctx)
	return p.Cursor, p.spooled(head), err
}

// logged counts the rows in the logs after those places.
func (c *Capture) logged(ctx context.Context, logs places, limit int64) (all source.Lag, err error) {
	for i, log := range c.logs {
		lag, err := log.Lag(ctx, source.Checkpoint(logs[i]), limit)
		if err != nil {
			return all, err
		}
		all.Changes, all.Age = all.Changes+lag.Changes, max(all.Age, lag.Age)
	}
	return all, nil
}

// Await implements [source.Capture].
func (c *Capture) Await(ctx context.Context, at source.Checkpoint) error {
	cursor, logs, err := c.pending(ctx, at)
	if err != nil {
		return err
	}
	if lag, err := c.spool.Lag(ctx, cursor, 1); err != nil || lag.Changes > 0 {
		return err
	}
	return c.Poll(ctx, func() (bool, error) {
		lag, err := c.logged(ctx, logs, 1)
		return lag.Changes > 0, err
	})
}

var errEnough = errors.New("the limit is reached")

// Lag implements [source.Capture]. It counts the layer's keys, since one changed
// row may stand for any number. After a gap it can count only the rows.
func (c *Capture) Lag(ctx context.Context, at source.Checkpoint, limit int64) (source.Lag, error) {
	cursor, logs, err := c.pending(ctx, at)
	if err != nil {
		return source.Lag{}, err
	}
	lag, err := c.spool.Lag(ctx, cursor, limit)
	if err != nil {
		return lag, err
	}
	rows, err := c.logged(ctx, logs, limit)
	if err != nil || rows.Changes == 0 {
		return lag, err
	}
	err = c.unspooled(ctx, logs, distinct(func(keys []string) error {
		if lag.Changes += int64(len(keys)); lag.Changes >= limit {
			return errEnough
		}
		return nil
	}))
	if source.AsGap(err) != nil {
		lag.Changes += rows.Changes
	} else if err != nil && !errors.Is(err, errEnough) {
		return lag, err
	}
	return source.Lag{Changes: min(lag.Changes, limit), Age: max(lag.Age, rows.Age)}, nil
}

// Vanishing implements [source.Capture].
func (c *Capture) Vanishing(ctx context.Context, at source.Checkpoint, each func([]string) error) error {
	cursor, logs, err := c.pending(ctx, at)
	if err != nil {
		return err
	}
	each = distinct(each)
	if err := c.spool.Vanishing(ctx, cursor, each); err != nil {
		return err
	}
	return c.unspooled(ctx, logs, func(keys []string) error {
		missing, err := c.Missing(ctx, keys, source.Filter{})
		if err != nil {
			return err
		}
		return each(missing)
	})
}
