package logical

import (
	"context"
	"errors"
	"time"

	"github.com/georefresh/georefresh/internal/source/spool"
)

var errSuperseded = errors.New("another worker has read the replication slot meanwhile")

// store makes a portion durable, and then confirms it.
func (c *Capture) store(ctx context.Context, s *stream, p portion) error {
	keys, err := c.spell(ctx, &p)
	if err != nil {
		return err
	}
	var seen snapshot
	if len(keys) > 0 {
		if seen, err = c.snapshot(ctx); err != nil {
			return err
		}
	}
	at, err := c.update(ctx, func(w *spool.Writer, at *position) error {
		if at.Version != s.version {
			return errSuperseded
		}
		if at.Version, at.LSN = at.Version+1, p.reached; p.gap != nil {
			at.lose(p.gap)
			at.Last = commit{}
		}
		if !s.stored { // an earlier stream may have ended within a transaction, which comes again
			if err := w.DiscardParked(ctx, at.Unseen); err != nil {
				return err
			}
		}
		return at.file(ctx, w, p.transactions, keys, seen)
	})
	if err != nil {
		return err
	}
	s.version, s.stored = at.Version, true
	return s.confirm(at.LSN)
}

// file puts away the keys of some transactions. Those of each join the spool together,
// so that the hold judges it whole, and only once other connections see it. Until then they are parked.
func (p *position) file(ctx context.Context, w *spool.Writer, transactions []transaction, keys []string, seen snapshot) error {
	var ready []string
	var oldest time.Time
	for _, t := range transactions {
		own, xid := keys[:len(t.keys)], int64(t.xid)
		if keys = keys[len(own):]; t.ended {
			p.Last = t.commit
		}
		if t.ended && !t.continued && seen.sees(xid) {
			if ready = append(ready, own...); oldest.IsZero() {
				oldest = t.At
			}
			continue
		}
		if err := w.Park(ctx, xid, own, t.At); err != nil {
			return err
		}
		if t.ended {
			p.Unseen = append(p.Unseen, xid)
		}
	}
	return w.Append(ctx, ready, oldest)
}
