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

// keptListings bounds what a pipeline that stays held piles up. Runs that begin together each
// make one, and if the others took the winner's away, they would all begin its pass again and again.
const keptListings = 16

// latest is the spool's position: where each of the listings that are kept begins.
type latest struct {
	Starts []spool.Cursor `json:"starts"`
}

// listing puts the keys that a pass's first page has no room for into the spool.
type listing struct {
	capture *Capture
	// span may also hold the keys of a rival's listing, which are then read twice.
	span spool.Cursor
}

func (l *listing) add(ctx context.Context, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	c, oldest := l.capture, spool.Cursor{}
	err := pg.Write(ctx, c.state, func(tx pgx.Tx) error {
		w, err := c.spool.Lock(ctx, tx)
		if err != nil {
			return err
		}
		if !l.span.InBacklog() {
			if oldest, err = markListing(ctx, w); err != nil {
				return err
			}
		}
		now, err := sqlc.New(tx).Clock(ctx)
		if err != nil {
			return err
		}
		return w.Extend(ctx, &l.span, keys, now)
	})
	if err != nil || oldest.Done == 0 {
		return err
	}
	return c.spool.Release(ctx, oldest)
}

// markListing notes that one begins at the spool's end, and returns where the oldest to keep begins.
func markListing(ctx context.Context, w *spool.Writer) (oldest spool.Cursor, err error) {
	var kept latest
	if w.Position != nil {
		if err := json.Unmarshal(w.Position, &kept); err != nil {
			return oldest, err
		}
	}
	kept.Starts = append(kept.Starts[max(0, len(kept.Starts)+1-keptListings):], w.Cursor)
	position, err := json.Marshal(kept)
	if err != nil {
		return oldest, err
	}
	return kept.Starts[0], w.SetPosition(ctx, position)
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
