package logical

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source"
)

const (
	// countFor bounds the decoding that only counts.
	countFor = 2 * time.Second
	// A count that took longer than costly stands for restFactor times as long, since a console asks all the time.
	costly     = 250 * time.Millisecond
	restFactor = 20
)

// tally sums up some changes.
type tally struct {
	changes int64
	oldest  time.Time
}

func (t *tally) note(keys []string, changed time.Time) {
	if t.changes += int64(len(keys)); len(keys) > 0 && (t.oldest.IsZero() || changed.Before(t.oldest)) {
		t.oldest = changed
	}
}

// Lag implements [source.Capture].
func (c *Capture) Lag(ctx context.Context, at source.Checkpoint, limit int64) (source.Lag, error) {
	p, err := decode(at)
	if err != nil {
		return source.Lag{}, err
	}
	lag, err := c.spool.Lag(ctx, p.Cursor, limit)
	if err != nil {
		return lag, err
	}
	s, err := c.verify(ctx, p)
	if err != nil {
		return lag, err
	}
	var more tally
	if c.peeked != nil {
		more = c.peeked.tally
	} else if !c.pulled && !p.InBacklog() {
		more, err = c.unspooled(ctx, s)
	}
	if lag.Changes = min(lag.Changes+more.changes, limit); more.changes > 0 {
		lag.Age = max(lag.Age, time.Since(more.oldest))
	}
	lag.RetainedWAL = &s.slot.Retained
	return lag, err
}

// RetainedWAL implements [source.Retainer].
func (c *Capture) RetainedWAL(ctx context.Context) (int64, error) {
	s, err := inspectSlot(ctx, c.DB, c.slot)
	return s.Retained, err
}

// counter has a process's last count of a slot.
type counter struct {
	sync.Mutex
	tally
	version int64 // of the position
	until   time.Time
}

// Close implements [io.Closer].
func (*counter) Close() error { return nil }

// unspooled counts what the next pull would spool. It leaves out what a stream is spooling just now.
func (c *Capture) unspooled(ctx context.Context, s survey) (tally, error) {
	last, err := source.Keep(c.env.Clients, "lag of "+c.slot, func() (*counter, error) { return &counter{}, nil })
	if err != nil {
		return tally{}, err
	}
	last.Lock()
	defer last.Unlock()
	began := time.Now()
	if last.version == s.position.Version && began.Before(last.until) {
		return last.tally, nil
	}

	var sum tally
	note := func(keys []string, changed time.Time) error {
		sum.note(keys, changed)
		return nil
	}
	if err := c.revealable(ctx, note); err != nil || s.slot.Holder != 0 {
		return sum, err
	}
	until, err := c.now(ctx)
	if err != nil || s.position.LSN >= until {
		return sum, err
	}
	counting, cancel := context.WithTimeout(ctx, countFor)
	defer cancel()
	if err := c.glance(counting, until, s, note); err != nil && counting.Err() == nil && fault.Code(err) != pgerrcode.ObjectInUse {
		return sum, err
	}
	if took := time.Since(began); took > costly {
		last.tally, last.version, last.until = sum, s.position.Version, began.Add(restFactor*took)
	}
	return sum, ctx.Err()
}
