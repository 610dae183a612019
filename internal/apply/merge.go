package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// maxPasses bounds the attempts at rows that stand in each other's way.
const maxPasses = 6

// merge writes the target. Deletes go first, so that a new row can take over a
// unique value that an old one gives up.
func merge(ctx context.Context, b *batch) error {
	rows, err := b.q.RowsToWrite(ctx)
	if err != nil {
		return err
	}
	table, err := b.Target.Narrow(ctx, b.tx, "SELECT key FROM georefresh_delta WHERE op IN ('insert', 'update', 'delete') AND old_active IS NOT NULL")
	if err != nil {
		return err
	}
	// A deferred constraint would fail the commit, and with it every row.
	if err := pg.ExecAll(ctx, b.tx, target.ByIndex+"; SET CONSTRAINTS ALL IMMEDIATE"); err != nil {
		return err
	}
	lastForDeletes, lastForOthers := b.lastTry()
	for _, w := range []struct {
		rows []int32
		sql  string
		args []any
		// last is set where a blocked row gets no later try.
		last bool
	}{
		{rows.Removes, table.Remove(), nil, lastForDeletes},
		{rows.Retires, table.Update(), []any{b.Key}, lastForDeletes},
		{rows.Updates, table.Update(), []any{b.Key}, lastForOthers},
		{rows.Inserts, b.Target.Insert(), []any{b.Key}, lastForOthers},
	} {
		if err := b.write(ctx, w.rows, w.sql, w.args, w.last); err != nil {
			return fmt.Errorf("writing the target %s: %w", b.Target.Layout.Target, err)
		}
	}
	return pg.ExecAll(ctx, b.tx, target.AnyPlan)
}

// lastTry says which blocked rows get no later try. The queue carries out no
// deletes, and a rollback has rounds of its own, of which the slow one is the last.
func (b *batch) lastTry() (deletes, others bool) {
	if b.rollingBack() {
		return b.change.Slow, b.change.Slow
	}
	return true, b.backlog.Kind == sqlc.KindQueue || b.replacing()
}

// write runs one statement, and marks the rows that the table refuses.
func (b *batch) write(ctx context.Context, rows []int32, sql string, args []any, last bool) error {
	for pass := 1; len(rows) > 0; pass++ {
		refusals, err := pg.Isolate(ctx, b.tx, rows, sql, args...)
		if err != nil {
			return err
		}
		var blocked, bad []pg.Refusal
		for _, r := range refusals {
			if code := fault.Code(r.Err); code == pgerrcode.UniqueViolation || code == pgerrcode.ExclusionViolation || code == pgerrcode.ForeignKeyViolation {
				blocked = append(blocked, r)
			} else {
				bad = append(bad, r)
			}
		}
		if err := b.refuse(ctx, "dead", bad); err != nil {
			return err
		}
		// A row that is blocked by another may be fine once that one has changed: in
		// this statement, or later in the backlog.
		if len(blocked) == len(rows) || pass == maxPasses {
			if last {
				return b.refuse(ctx, "dead", blocked)
			}
			return b.refuse(ctx, "later", blocked)
		}
		rows = nil
		for _, r := range slices.Backward(blocked) {
			rows = append(rows, r.Row)
		}
	}
	return nil
}

func (b *batch) refuse(ctx context.Context, op string, refusals []pg.Refusal) error {
	if len(refusals) == 0 {
		return nil
	}
	rows, reasons := make([]int32, len(refusals)), make([]string, len(refusals))
	for i, r := range refusals {
		rows[i], reasons[i] = r.Row, "the target refused the row: "+r.Reason()
	}
	return b.q.Refuse(ctx, op, rows, reasons)
}
