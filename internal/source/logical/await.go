package logical

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/source"
)

// awaitSlice is how long Await keeps the stream from the process's other runs at a time.
const awaitSlice = 250 * time.Millisecond

// Await implements [source.Capture]. It listens on the stream, where the server begins
// no transaction that has not touched the table. So our own writes never wake it.
func (c *Capture) Await(ctx context.Context, at source.Checkpoint) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	head, err := c.spool.Head(ctx)
	if err != nil || head.Cursor.Done > p.Done {
		return err
	}
	pulled, err := positionOf(head)
	if err != nil {
		return err
	}
	if len(pulled.Unseen) > 0 {
		return c.awaitSight(ctx, pulled)
	}
	for woken := false; !woken && err == nil && ctx.Err() == nil; {
		err = c.withStream(ctx, func(s *stream) (err error) {
			if woken = s.version != pulled.Version; !woken { // or else another run has pulled meanwhile
				woken, err = s.wait(context.WithoutCancel(ctx), awaitSlice)
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}

// awaitSight waits a moment for a transaction to be seen, of which the log says nothing.
// It does not listen meanwhile, so there may be changes whenever it returns.
func (c *Capture) awaitSight(ctx context.Context, at position) error {
	until := time.Now().Add(awaitSlice)
	for time.Now().Before(until) {
		if seen, err := c.nowSeen(ctx, at); err != nil || len(seen) > 0 {
			return err
		}
		if err := sleep(ctx, awaitSlice/10); err != nil {
			return err
		}
	}
	return nil
}
