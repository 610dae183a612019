package trigger

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/source"
)

const pruneRows = 50_000

// Release implements [source.Capture]. It prunes the audit rows that every
// reader has released. A reader that leaves a row unread for longer than its
// retention, and over a day, lapses: it holds nothing back, and needs a new baseline.
func (c *Capture) Release(ctx context.Context, at source.Checkpoint) error {
	p, err := decode(at)
	if err != nil {
		return err
	}
	_, err = c.DB.Exec(ctx, fmt.Sprintf(`
		UPDATE %s SET released = $2::text::pg_snapshot, released_tick = $3, retention = $4
		WHERE reader = $1 AND $3 BETWEEN released_tick AND tick
		  AND (released::text, released_tick, retention) <> ($2, $3, $4)`, c.readers()),
		c.reader, p.Done, p.doneTick(), c.Pipeline.Retention)
	if err != nil {
		return err
	}
	if err := c.prune(ctx); err != nil {
		return err
	}
	lapsed, err := c.DB.Exec(ctx, fmt.Sprintf(`
		UPDATE %s r SET lapsed = true
		FROM (SELECT xid, written_at FROM %s ORDER BY xid, seq LIMIT 1) oldest
		WHERE NOT r.lapsed AND oldest.written_at < now() - greatest(r.retention, '1 day')
		  AND NOT pg_visible_in_snapshot(oldest.xid, r.released)`, c.readers(), c.audit()))
	if err != nil || lapsed.RowsAffected() == 0 {
		return err
	}
	return c.prune(ctx)
}

func (c *Capture) prune(ctx context.Context) error {
	for {
		pruned, err := c.DB.Exec(ctx, fmt.Sprintf(`
			DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(
				SELECT ctid FROM %[1]s a
				WHERE a.xid < (SELECT coalesce(min(pg_snapshot_xmax(released)), pg_snapshot_xmax(pg_current_snapshot())) FROM %[2]s WHERE NOT lapsed)
				  AND a.xid NOT IN (SELECT pg_snapshot_xip(released) FROM %[2]s WHERE NOT lapsed)
				LIMIT %[3]d FOR UPDATE SKIP LOCKED))`, c.audit(), c.readers(), pruneRows))
		if err != nil || pruned.RowsAffected() < pruneRows {
			return err
		}
	}
}
