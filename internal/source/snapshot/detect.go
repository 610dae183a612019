package snapshot

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/sqlc"
)

// lastScan is the spool's position. The checkpoint is a cursor in the spool.
type lastScan struct {
	// From is where its keys begin. It has found again all that is still pending of those before.
	From spool.Cursor `json:"from"`
	// Ended is by the state's clock.
	Ended time.Time `json:"ended"`
}

func lastScanOf(head spool.Head) (last lastScan, err error) {
	if head.Position != nil {
		err = json.Unmarshal(head.Position, &last)
	}
	return last, err
}

// Start implements [source.Capture]. It need not scan: the baseline leaves the digests of what it applies.
func (c *Capture) Start(ctx context.Context) (source.Checkpoint, error) {
	head, err := c.spool.Head(ctx)
	if err != nil {
		return nil, err
	}
	return json.Marshal(head.Cursor)
}

// Detect implements [source.Capture]. A new backlog begins with a scan.
func (c *Capture) Detect(ctx context.Context, at source.Checkpoint, limit config.Batch) (page source.Page, err error) {
	var done, next spool.Cursor
	if err := json.Unmarshal(at, &done); err != nil {
		return page, err
	}
	if err := c.Verify(ctx, at); err != nil {
		return page, err
	}
	if done.InBacklog() {
		page, next, err = c.spool.Page(ctx, done, limit)
	}
	// Other runs' scans may have taken the place of the one under way. That loses nothing.
	for again := !done.InBacklog(); again || source.AsGap(err) != nil; again = false {
		page = source.Page{}
		if next, err = c.spoolScan(ctx); err == nil && next.InBacklog() {
			page, next, err = c.spool.Page(ctx, next, limit)
		}
	}
	if err == nil && next != done {
		page.Next, err = json.Marshal(next)
	}
	return page, err
}

// spoolScan appends a scan's keys to the spool, and returns the backlog that they make, if any.
// That leaves out what a rival's scan appends before or after them, which would be the same keys again.
func (c *Capture) spoolScan(ctx context.Context) (spool.Cursor, error) {
	head, err := c.spool.Head(ctx)
	if err != nil {
		return spool.Cursor{}, err
	}
	// A pipeline that stays held would pile up scans. The latest stays, since another run may be applying it.
	earlier, err := lastScanOf(head)
	if err != nil {
		return spool.Cursor{}, err
	}
	if err := c.spool.Release(ctx, earlier.From); err != nil {
		return spool.Cursor{}, err
	}
	span := head.Cursor
	err = c.scan(ctx, func(keys []string) error {
		return c.write(ctx, func(w *spool.Writer, now time.Time) error { return w.Extend(ctx, &span, keys, now) })
	})
	if err != nil {
		return spool.Cursor{}, err
	}
	return span, c.write(ctx, func(w *spool.Writer, now time.Time) error {
		position, err := json.Marshal(lastScan{From: spool.Cursor{Done: span.Done}, Ended: now})
		if err != nil {
			return err
		}
		return w.SetPosition(ctx, position)
	})
}

func (c *Capture) write(ctx context.Context, fn func(w *spool.Writer, now time.Time) error) error {
	return pg.Write(ctx, c.state, func(tx pgx.Tx) error {
		w, err := c.spool.Lock(ctx, tx)
		if err != nil {
			return err
		}
		now, err := sqlc.New(tx).Clock(ctx)
		if err != nil {
			return err
		}
		return fn(w, now)
	})
}
