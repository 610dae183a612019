package logical

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
)

// Peek implements [source.Capture]. It confirms nothing, and puts the keys that Detect
// would spool into a file, so that it has the slot only for as long as decoding takes.
func (c *Capture) Peek(ctx context.Context, at source.Checkpoint, limit config.Batch, each func(source.Page) error) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	until, err := c.now(ctx)
	if err != nil {
		return err
	}
	s, err := c.verify(ctx, p)
	if err != nil {
		return err
	}
	file, err := newKeyFile()
	if err != nil {
		return err
	}
	defer file.discard()

	if err := c.inTurn(ctx, until, func() error { return c.glance(ctx, until, s, file.add) }); err != nil {
		return err
	}
	if err := c.revealable(ctx, file.add); err != nil {
		return err
	}
	if err := c.keysWithin(ctx, s.unadopted(), func(keys []string) error { return file.add(keys, time.Now()) }); err != nil {
		return err
	}
	c.peeked = file
	defer func() { c.peeked = nil }()
	return c.spool.Peek(ctx, p.Cursor, limit, func(_ spool.Head, add func([]string) error) error { return file.each(add) }, each)
}

// glance passes on the keys that the slot has before a place in the log, and leaves them there.
func (c *Capture) glance(ctx context.Context, until pglogrepl.LSN, s survey, each func(keys []string, changed time.Time) error) error {
	done, err := c.awaitSideTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	stream, err := c.openStream(ctx)
	if err != nil {
		return err
	}
	defer stream.close()
	return c.eachPortion(ctx, stream, until, s.state, func(p portion) error {
		keys, err := c.spell(ctx, &p)
		switch {
		case p.gap != nil:
			return p.gap
		case err != nil || len(keys) == 0:
			return err
		}
		return each(keys, p.transactions[0].At)
	})
}

// revealable passes on the parked keys that reveal would spool.
func (c *Capture) revealable(ctx context.Context, each func(keys []string, changed time.Time) error) error {
	at, err := c.position(ctx)
	if err != nil {
		return err
	}
	seen, err := c.nowSeen(ctx, at)
	for _, xid := range seen {
		if err == nil {
			err = c.spool.Parked(ctx, xid, each)
		}
	}
	return err
}

// Vanishing implements [source.Capture]. Detect has spooled all that is pending, but Peek has not.
func (c *Capture) Vanishing(ctx context.Context, at source.Checkpoint, each func([]string) error) error {
	p, err := decode(at)
	if err != nil {
		return err
	} else if c.peeked == nil {
		return c.spool.Vanishing(ctx, p.Cursor, each)
	}
	seed, passed := maphash.MakeSeed(), map[uint64]bool{}
	once := func(keys []string) error {
		return each(slices.DeleteFunc(keys, func(key string) (again bool) {
			hash := maphash.String(seed, key)
			again, passed[hash] = passed[hash], true
			return again
		}))
	}
	if err := c.spool.Vanishing(ctx, p.Cursor, once); err != nil {
		return err
	}
	return c.peeked.each(func(keys []string) error {
		missing, err := c.Missing(ctx, keys, source.Filter{})
		if err != nil {
			return err
		}
		return once(missing)
	})
}
