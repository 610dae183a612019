package logical

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// slot is what the server says of ours. It is zero if there is none.
type slot struct {
	Exists bool
	// Ours is false for a namesake of another kind, or in another database.
	Ours bool
	// Invalid says why the server has given it up, if it has.
	Invalid   string
	Confirmed pglogrepl.LSN
	// Holder is the server process that is using it, or 0.
	Holder int
	// Retained is how many bytes of the log it keeps, and End is where the log ends.
	Retained int64
	End      pglogrepl.LSN
}

func inspectSlot(ctx context.Context, db pg.DB, name string) (s slot, err error) {
	err = db.QueryRow(ctx, `
		SELECT true, (plugin = 'pgoutput' AND database = current_database()) IS TRUE,
			coalesce(to_jsonb(s) ->> 'invalidation_reason', CASE wal_status WHEN 'lost' THEN 'wal_removed' END, ''),
			coalesce(confirmed_flush_lsn, '0/0')::text, coalesce(active_pid, 0),
			coalesce(greatest(pg_current_wal_lsn() - restart_lsn, 0), 0)::bigint, pg_current_wal_insert_lsn()::text
		FROM pg_replication_slots s WHERE slot_name = $1`, name,
	).Scan(&s.Exists, &s.Ours, &s.Invalid, &s.Confirmed, &s.Holder, &s.Retained, &s.End)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return s, err
}

// broken returns a gap if only a new slot will do. The position must have been
// read before the slot, or it could rightly be beyond the log's end.
func (c *Capture) broken(pub publication, s slot, at position) *source.GapError {
	gapf := func(format string, args ...any) *source.GapError {
		return &source.GapError{Cause: fmt.Sprintf(format, args...)}
	}
	switch name := c.Layout.Source; {
	case pub.Stamp == "":
		return gapf("the publication %s of %s was dropped", c.publication, name)
	case !s.Ours:
		return gapf("the replication slot %s of %s is gone: it was dropped, or the source was restored, upgraded or failed over", c.slot, name)
	case s.Invalid == "wal_removed":
		return gapf("the replication slot %s of %s is lost: it fell further behind than max_slot_wal_keep_size", c.slot, name)
	case s.Invalid != "":
		return gapf("the replication slot %s of %s is lost: its server has invalidated it (%s)", c.slot, name, s.Invalid)
	case at.Epoch == "":
		return gapf("the state does not say how far the replication slot %s of %s was read", c.slot, name)
	case !pub.Sound || pub.Stamp != at.Publication:
		return gapf("the publication %s of %s was altered or made anew, so changes may have gone unseen", c.publication, name)
	case at.LSN > s.End:
		return c.Restored()
	}
	return nil
}

// overtaken is the gap of a slot that has been confirmed beyond the position.
func (c *Capture) overtaken() *source.GapError {
	return &source.GapError{Routine: true, Cause: fmt.Sprintf(
		"the replication slot %s is ahead of the state, as after a restore of the target, or when a copy of the target reads it too", c.slot)}
}

// dropSlot drops a slot if it is there, and first ends the stream that has it.
func dropSlot(ctx context.Context, db pg.DB, name string) error {
	for _, call := range []string{"pg_terminate_backend(active_pid, 5000)", "pg_drop_replication_slot(slot_name)"} {
		if _, err := db.Exec(ctx, "SELECT "+call+" FROM pg_replication_slots WHERE slot_name = $1", name); err != nil {
			return err
		}
	}
	return nil
}
