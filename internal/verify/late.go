package verify

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

// leaveOutLate takes out of the transformed rows those that a partitioned target rightly lacks: the
// late arrivals, and those that are dated past its retention or too far ahead. One that it has is compared.
func (v *Verification) leaveOutLate(ctx context.Context, tx pgx.Tx) error {
	if !v.Target.Partitioned() {
		return nil
	}
	now, err := sqlc.New(tx).Clock(ctx)
	if err != nil {
		return err
	}
	table, err := v.Target.Narrow(ctx, tx, "SELECT key FROM "+sqlc.TrialRows)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, fmt.Sprintf(`
		DELETE FROM %s s WHERE CASE WHEN %s NOT BETWEEN $2 AND $3 OR (
			SELECT true FROM georefresh.late_arrival l WHERE l.pipeline_id = $1 AND left(l.key, 400) = left(s.key, 400) AND l.key = s.key LIMIT 1)
		THEN (SELECT true FROM %s t) IS NULL END`, sqlc.TrialRows, v.Target.TimeOfKey("s.key"), table.Lookup("s.key")),
		v.State.ID, v.Target.KeptFrom(now), v.Target.Latest(now))
	return err
}
