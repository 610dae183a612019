package snapshot

import (
	"context"
	"encoding/json"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/sqlc"
)

// pending returns the cursor before the keys that scans have found, and that are yet to be applied.
func (c *Capture) pending(ctx context.Context, at source.Checkpoint) (done spool.Cursor, err error) {
	if err := json.Unmarshal(at, &done); err != nil {
		return done, err
	}
	head, err := c.spool.Head(ctx)
	if err != nil {
		return done, err
	}
	last, err := lastScanOf(head)
	return spool.Cursor{Done: max(done.Done, last.From.Done)}, err
}

// Lag implements [source.Capture]. It counts what the last scan found, and makes none.
func (c *Capture) Lag(ctx context.Context, at source.Checkpoint, limit int64) (source.Lag, error) {
	from, err := c.pending(ctx, at)
	if err != nil {
		return source.Lag{}, err
	}
	return c.spool.Lag(ctx, from, limit)
}

// Vanishing implements [source.Capture].
func (c *Capture) Vanishing(ctx context.Context, at source.Checkpoint, each func([]string) error) error {
	from, err := c.pending(ctx, at)
	if err != nil {
		return err
	}
	return c.spool.Vanishing(ctx, from, each)
}

// Peek implements [source.Capture]. Its scan finds the rest of a backlog under way too.
func (c *Capture) Peek(ctx context.Context, at source.Checkpoint, limit config.Batch, each func(source.Page) error) error {
	if err := c.Verify(ctx, at); err != nil {
		return err
	}
	head, err := c.spool.Head(ctx)
	if err != nil {
		return err
	}
	return c.spool.Peek(ctx, head.Cursor, limit, func(_ spool.Head, add func([]string) error) error { return c.scan(ctx, add) }, each)
}

// Release implements [source.Capture].
func (c *Capture) Release(ctx context.Context, at source.Checkpoint) error {
	var done spool.Cursor
	if err := json.Unmarshal(at, &done); err != nil {
		return err
	}
	return c.spool.Release(ctx, done)
}

// Rest implements [source.Pacer]. It counts from the end of the last scan, however long that took.
func (c *Capture) Rest(ctx context.Context) (time.Duration, error) {
	head, err := c.spool.Head(ctx)
	if err != nil {
		return 0, err
	}
	last, err := lastScanOf(head)
	if err != nil {
		return 0, err
	}
	now, err := sqlc.New(c.state).Clock(ctx)
	return max(last.Ended.Add(c.Pipeline.Source.ScanEvery).Sub(now), 0), err
}

// Await implements [source.Capture]. Only a scan can tell whether there are changes, so it waits until one is due.
func (c *Capture) Await(ctx context.Context, _ source.Checkpoint) error {
	rest, err := c.Rest(ctx)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(rest):
		return nil
	}
}
