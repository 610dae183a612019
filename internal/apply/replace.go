package apply

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/sqlc"
)

// replacing reports whether the batch has whole files, which must not be split.
func (b *batch) replacing() bool {
	return b.Config.Target.Replaces() && b.backlog.Kind == sqlc.KindRefresh
}

// leaveUndelivered keeps the rows of a file that is still to be applied out of any batch but its own.
func leaveUndelivered(ctx context.Context, b *batch) error {
	if !b.Config.Target.Replaces() || b.rollingBack() || b.expiring() {
		return nil
	}
	applied := b.Pipeline.Checkpoint
	if b.replacing() {
		applied = b.change.Checkpoint
	}
	left, err := b.q.LeaveUndelivered(ctx, b.Pipeline.ID, applied)
	if err == nil && left > 0 && b.replacing() { // another run has taken a later file, so the next Detect joins the two
		return ErrLost
	}
	return err
}

// shrunkSQL adds up the parts that lose over the share $1 of their rows, and had $2 or more. Rows
// that come make up for those that go, since a delivery may well give all its rows new keys.
const shrunkSQL = `
SELECT coalesce(sum(deletes), 0)::bigint, coalesce(sum(had), 0)::bigint, coalesce(min(coalesce(part, 'NULL')), '')
FROM (
	SELECT part, sum(deletes) AS deletes, least(sum(deletes), sum(lost)) AS lost FROM (
		SELECT %[1]s AS part, (op = 'delete')::integer AS deletes, 1 AS lost FROM georefresh_delta WHERE op IN ('update', 'delete') AND old_active
		UNION ALL SELECT %[2]s, 0, -1 FROM georefresh_delta WHERE op IN ('insert', 'update') AND new_active) d
	GROUP BY part HAVING least(sum(deletes), sum(lost)) > $1::float8 * $2::bigint) p,
	LATERAL (SELECT count(*) AS had FROM (%[3]s) k) t
WHERE had >= $2::bigint AND lost > $1::float8 * had`

// weighParts holds the deletes against their own parts, where the layer would not miss them. A file that
// was cut off at the end of a line shows in no other way.
func (b *batch) weighParts(ctx context.Context, deletes int64, held *HeldError) error {
	hold := b.Config.Hold
	if !b.replacing() || deletes == 0 || hold.Share >= 1 || hold.Exceeds(held.Deletes, held.Rows) {
		return nil
	}
	var parts HeldError
	err := b.tx.QueryRow(ctx, fmt.Sprintf(shrunkSQL, b.Target.PartIn("old_vals"), b.Target.PartIn("new_vals"), b.Target.KeysOfPart("p.part")),
		hold.Share, hold.MinRows).Scan(&parts.Deletes, &parts.Rows, &parts.Part)
	if parts.Deletes > 0 {
		*held = parts
	}
	return err
}
