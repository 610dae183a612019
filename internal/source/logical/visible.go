package logical

import (
	"context"
	"maps"
	"slices"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source/spool"
)

// A commit is in the log before other connections see it: for an instant, or with
// synchronous replication for as long as the standby takes. Its rows would be read
// as they were before, and never again.

// snapshot says which transactions have ended, by the 32 bits of their IDs that the log has.
type snapshot struct {
	next    uint32
	running []int64
}

func (c *Capture) snapshot(ctx context.Context) (s snapshot, err error) {
	err = c.DB.QueryRow(ctx, `
		SELECT pg_snapshot_xmax(s)::xid::text::bigint, ARRAY(SELECT pg_snapshot_xip(s)::xid::text::bigint) FROM pg_current_snapshot() s`,
	).Scan(&s.next, &s.running)
	return s, err
}

func (s snapshot) sees(xid int64) bool {
	return int32(uint32(xid)-s.next) < 0 && !slices.Contains(s.running, xid)
}

// nowSeen returns those of the unseen transactions that can be seen by now.
func (c *Capture) nowSeen(ctx context.Context, at position) ([]int64, error) {
	if len(at.Unseen) == 0 {
		return nil, nil
	}
	seen, err := c.snapshot(ctx)
	return slices.DeleteFunc(slices.Clone(at.Unseen), func(xid int64) bool { return !seen.sees(xid) }), err
}

// reveal lets their keys join the spool, and returns its position. The others hold nothing back.
func (c *Capture) reveal(ctx context.Context) (position, error) {
	at, err := c.position(ctx)
	if err != nil {
		return at, err
	}
	seen, err := c.nowSeen(ctx, at)
	if err != nil || len(seen) == 0 {
		return at, err
	}
	return c.update(ctx, func(w *spool.Writer, at *position) error {
		at.Unseen = slices.DeleteFunc(at.Unseen, func(xid int64) bool { return slices.Contains(seen, xid) })
		return w.Unpark(ctx, seen)
	})
}

// outwaitWriters returns once the transactions that are writing to the source have
// ended. One of them may have committed before a new slot's start, and not be seen yet.
func (c *Capture) outwaitWriters(ctx context.Context) error {
	state, err := c.State(ctx, c.DB)
	if err != nil {
		return err
	}
	for writers := []string(nil); ; {
		writers, err = pg.Values[string](ctx, c.DB, `
			SELECT DISTINCT virtualtransaction FROM pg_locks
			WHERE database = $1 AND relation = ANY ($2) AND mode = 'RowExclusiveLock' AND granted
			  AND ($3::text[] IS NULL OR virtualtransaction = ANY ($3))`, state.Database, slices.Collect(maps.Keys(state.Parts)), writers)
		if err != nil || len(writers) == 0 {
			return err
		}
		if err := sleep(ctx, 2*busyPoll); err != nil {
			return err
		}
	}
}
