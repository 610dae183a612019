package logical

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source/table"
)

const (
	// While another has the slot, it is looked at this often, and for so long before the step is tried anew.
	busyPoll     = 50 * time.Millisecond
	busyPatience = time.Minute
)

// pull brings the spool up to a place in the log, and returns its position then.
// The state must have been read after that place, so that it has every part that was written before.
func (c *Capture) pull(ctx context.Context, until pglogrepl.LSN, state table.State) (position, error) {
	err := c.inTurn(ctx, until, func() error {
		return c.withStream(ctx, func(s *stream) error {
			return c.eachPortion(ctx, s, until, state, func(p portion) error { return c.store(ctx, s, p) })
		})
	})
	if err != nil {
		return position{}, err
	}
	c.pulled = true
	return c.reveal(ctx)
}

// inTurn calls read, which takes the slot, unless the spool comes to a place in the
// log without it. Whoever has the slot is doing the same work, so nobody waits for long.
func (c *Capture) inTurn(ctx context.Context, until pglogrepl.LSN, read func() error) error {
	for began := time.Now(); ; {
		if at, err := c.position(ctx); err != nil || at.LSN >= until {
			return err
		}
		if err := read(); fault.Code(err) != pgerrcode.ObjectInUse && !errors.Is(err, errSuperseded) {
			return err
		}
		for busy := true; busy; {
			if err := sleep(ctx, busyPoll); err != nil {
				return err
			}
			at, err := c.position(ctx)
			if err != nil {
				return err
			}
			s, err := inspectSlot(ctx, c.DB, c.slot)
			if err != nil {
				return err
			}
			if busy = s.Holder != 0 && at.LSN < until; busy && time.Since(began) > busyPatience {
				return fmt.Errorf("the replication slot %s is in use by the server's process %d; end that if it is not a worker's", c.slot, s.Holder)
			}
		}
	}
}

// eachPortion decodes up to a place in the log.
func (c *Capture) eachPortion(ctx context.Context, s *stream, until pglogrepl.LSN, state table.State, each func(portion) error) error {
	parts := map[uint32]bool{}
	for oid := range state.Parts {
		parts[oid] = true
	}
	for {
		p, err := s.next(ctx, until, parts)
		if err != nil {
			return fmt.Errorf("reading the replication slot %s: %w", c.slot, err)
		}
		if err := each(p); err != nil || p.reached >= until {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
