package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/api/workflowservice/v1"
)

// dueForVacuum is autovacuum's own rule, at its default thresholds.
const dueForVacuum = `
	SELECT format('VACUUM (ANALYZE) %s', relid::regclass)
	FROM pg_stat_all_tables JOIN pg_class ON oid = relid, greatest(reltuples, 0) n
	WHERE relpersistence <> 't' AND relkind = 'r'
		AND (n_dead_tup > 50 + 0.2 * n OR n_ins_since_vacuum > 1000 + 0.2 * n OR n_mod_since_analyze > 50 + 0.1 * n)`

// settle gives every timed run the same start. It does what autovacuum would, at a time when that slows nobody,
// and takes a checkpoint, so that each run pays for the full-page writes of all that it touches.
func (l *lab) settle(ctx context.Context) error {
	for _, db := range l.databases {
		rows, _ := db.Query(ctx, dueForVacuum)
		statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return err
		}
		if err := db.exec(ctx, statements...); err != nil {
			return err
		}
	}
	return l.admin.exec(ctx, "CHECKPOINT")
}

// autovacuum is off, but for a measure that runs for long enough to need it.
func (l *lab) autovacuum(ctx context.Context, on bool) error {
	return l.admin.exec(ctx, fmt.Sprintf("ALTER SYSTEM SET autovacuum = %t", on), "SELECT pg_reload_conf()")
}

// awaitLeftovers waits for the workflows that outlive a refresh, such as a reindex, and returns their types.
func (l *lab) awaitLeftovers(ctx context.Context) (types []string, err error) {
	running := &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"}
	err = until(ctx, "no workflow runs", 50*time.Millisecond, func() (bool, error) {
		listed, err := l.temporal.ListWorkflow(ctx, running)
		for _, w := range listed.GetExecutions() {
			// The list lags a little, and so may still have the refresh itself.
			if name := w.GetType().GetName(); name != "IncrementalRefresh" && !slices.Contains(types, name) {
				types = append(types, name)
			}
		}
		return len(listed.GetExecutions()) == 0, err
	})
	return types, err
}
