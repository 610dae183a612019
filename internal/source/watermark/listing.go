package watermark

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/sqlc"
)

// Footprint is the name of a watermark's spool.
const Footprint = "watermark"

// listing puts the keys that a pass's first page has no room for into the spool.
// The spool's position is where the latest listing begins.
type listing struct {
	capture *Capture
	// span may also hold the keys of a rival's listing, which are then read twice.
	span spool.Cursor
}

func (l *listing) add(ctx context.Context, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	c, earlier := l.capture, spool.Cursor{}
	err := pg.Write(ctx, c.state, func(tx pgx.Tx) error {
		w, err := c.spool.Lock(ctx, tx)
		if err != nil {
			return err
		}
		if !l.span.InBacklog() {
			if earlier, err = markListing(ctx, w); err != nil {
				return err
			}
		}
		now, err := sqlc.New(tx).Clock(ctx)
		if err != nil {
			return err
		}
		return w.Extend(ctx, &l.span, keys, now)
	})
	if err != nil || earlier.Done == 0 {
		return err
	}
	// A pipeline that stays held would pile up listings. The last one stays, since another run may be applying it.
	return c.spool.Release(ctx, earlier)
}

// markListing notes that one begins at the spool's end, and returns where the last one began.
func markListing(ctx context.Context, w *spool.Writer) (earlier spool.Cursor, err error) {
	if w.Position != nil {
		if err := json.Unmarshal(w.Position, &earlier); err != nil {
			return earlier, err
		}
	}
	position, err := json.Marshal(w.Cursor)
	if err != nil {
		return earlier, err
	}
	return earlier, w.SetPosition(ctx, position)
}

// Release implements [source.Capture].
func (c *Capture) Release(ctx context.Context, at source.Checkpoint) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	return c.spool.Release(ctx, p.Spooled)
}

// Footprint implements [source.Capture].
func (c *Capture) Footprint() string { return Footprint }
