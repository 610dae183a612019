package apply

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// A row expires in a batch of its own kind, whose stage is empty. Apply finds the rows itself, under
// the lock, so that it overtakes no report, and needs nothing of a source whose latest row may be a dead letter.

func (b *batch) expiring() bool { return b.backlog.Kind == sqlc.KindExpiry }

// expiredSQL selects the keys in the pipeline $1 that have expired by $2. One whose
// delete the target has refused is left out for as long as it has that letter.
func expiredSQL(t *target.Table) string {
	return `SELECT e.key FROM (` + t.ExpiredKeys("$2::timestamptz") + ` OFFSET 0) e WHERE (
		SELECT true FROM georefresh.dead_letter l JOIN georefresh.batch b ON (b.pipeline_id, b.number) = (l.pipeline_id, l.batch)
		WHERE l.pipeline_id = $1 AND left(l.key, 400) = left(e.key COLLATE "default", 400) AND b.kind = 'expiry' LIMIT 1) IS NULL`
}

// HasExpired reports whether a batch of expiry would find any row, as of a time.
func HasExpired(ctx context.Context, tx pgx.Tx, t *target.Table, pipeline int32, by time.Time) (bool, error) {
	keys, err := pg.Values[string](ctx, tx, expiredSQL(t)+" LIMIT 1", pipeline, by)
	return len(keys) > 0, err
}

// compareExpired fills the delta with their deletes.
func (b *batch) compareExpired(ctx context.Context) error {
	if err := pg.ExecAll(ctx, b.tx, sqlc.CreateTrialRows); err != nil {
		return err
	}
	_, err := b.tx.Exec(ctx, fmt.Sprintf("INSERT INTO %s (stage, n, key, kind) SELECT $3, row_number() OVER (), key, 'gone' FROM (%s LIMIT $4) e",
		sqlc.TrialRows, expiredSQL(b.Target)), b.Pipeline.ID, b.backlog.OpenedAt, b.stage.Number, b.Config.Batch.Rows)
	if err != nil {
		return fmt.Errorf("reading the target %s: %w", b.Target.Layout.Target, err)
	}
	return b.fillDelta(ctx, sqlc.TrialRows, []int32{})
}

// leaveExpired keeps a row that has expired from coming on to the map. One that replaces an
// active row is written, and expires next: as a delete here, it would count towards the hold.
func leaveExpired(ctx context.Context, b *batch) error {
	if !b.Target.Expiring() || b.rollingBack() || b.expiring() {
		return nil
	}
	return pg.ExecAll(ctx, b.tx, `
		UPDATE georefresh_delta SET op = 'same', new_active = old_active, old_vals = NULL, old_geom = NULL, new_vals = NULL, new_geom = NULL
		WHERE CASE WHEN op IN ('insert', 'slow') AND old_active IS NOT TRUE THEN `+b.Target.TooOld(b.Target.TimeIn("new_vals"), "now()")+" END")
}

// checkExpired fails where a delete had no effect, since the run would find that row again without end.
func checkExpired(ctx context.Context, b *batch) error {
	if !b.expiring() {
		return nil
	}
	left, err := pg.Values[string](ctx, b.tx, "SELECT d.key FROM georefresh_delta d, "+b.Target.Lookup("d.key")+" t WHERE d.op = 'delete' AND t.active LIMIT 1")
	if err != nil || len(left) == 0 {
		return err
	}
	return fault.Permanentf("see which trigger or rule keeps it, or take out target.expire_after",
		"the row %v of %s has expired, and deleting it has no effect", pg.ShowKey(left[0]), b.Target.Layout.Target)
}
