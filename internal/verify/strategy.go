package verify

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// leaveExpired makes deletes of the transformed rows that are rightly not in the target, since they have expired.
func (v *Verification) leaveExpired(ctx context.Context, tx pgx.Tx) error {
	if !v.Target.Expiring() {
		return nil
	}
	return pg.ExecAll(ctx, tx, fmt.Sprintf(`
		UPDATE %s s SET kind = 'gone' WHERE CASE WHEN s.kind IN ('row', 'slow') THEN CASE WHEN %s THEN NOT EXISTS (
			SELECT FROM %s t WHERE t.active) END END`,
		sqlc.TrialRows, v.Target.TooOld(v.Target.TimeIn("s.vals"), "now()"), v.Target.Lookup("s.key")))
}

// vouches reports whether the source says what each of the target's rows should be. If not, only the checksum does.
func (v *Verification) vouches() bool {
	return !v.Config.Source.Partial() && !v.Config.Target.Appends()
}

// doubtAppended doubts, under append, the differing keys that the target has: the source may have changed since.
func (v *Verification) doubtAppended(ctx context.Context, differing sqlc.RestateSuspectsParams) error {
	if !v.Config.Target.Appends() {
		return nil
	}
	var kept []string
	for i, key := range differing.Keys {
		if differing.TargetHashes[i] != 0 {
			kept = append(kept, key)
		}
	}
	return v.q.MoveSuspects(ctx, doubtful, v.stored.ID, kept)
}

// rereads says for each look at the suspects whether it is a repeat. Without versions nothing
// shows that a batch has just written a key, so it takes one more look to rule that out.
func (v *Verification) rereads() []bool {
	if v.Config.KeepVersions {
		return []bool{false, true}
	}
	return []bool{false, true, true}
}
