package rewrite

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/pg"
)

// settle finds out whether every snapshot sees the last round, by trying to freeze the row that it wrote.
//
// VACUUM knows what no view shows whole, or at one instant: the snapshots of all roles, exported ones, and those of
// standbys that give feedback. Any other standby must end its older snapshots to replay the freeze, and so before the swap.
func (j Job) settle(ctx context.Context) (progress, error) {
	if err := pg.ExecAll(ctx, j.DB, "VACUUM (FREEZE, TRUNCATE false, SKIP_LOCKED) "+j.names().state()); err != nil {
		return progress{}, err
	}
	return j.names().progress(ctx, j.DB)
}

// explainWait returns a [*WaitError] that names what holds the swap up, as far as that shows.
func (j Job) explainWait(ctx context.Context) error {
	holders, err := pg.Values[string](ctx, j.DB, fmt.Sprintf(`
		SELECT who FROM %s s, (
			SELECT 'the process ' || pid, unnest(ARRAY[backend_xmin, backend_xid]) FROM pg_stat_activity
			WHERE coalesce(datname = current_database(), true) AND pid <> pg_backend_pid() AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
			UNION ALL SELECT 'the prepared transaction ' || quote_literal(gid), transaction FROM pg_prepared_xacts WHERE database = current_database()
			UNION ALL SELECT 'the replication slot ' || slot_name, xmin FROM pg_replication_slots) h(who, holds)
		WHERE age(holds) >= age(s.xmin) ORDER BY age(holds) DESC LIMIT 1`, j.names().state()))
	switch {
	case err != nil:
		return err
	case len(holders) == 0:
		return &WaitError{"its sorted copy waits for a moment with no late write and no older snapshot"}
	}
	return &WaitError{"its sorted copy waits for an older snapshot, that of " + holders[0]}
}
