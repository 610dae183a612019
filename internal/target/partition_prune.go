package target

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/pg"
)

// maxWindows bounds the condition that names a batch's periods.
const maxWindows = 16

// Times returns the column's times in a query of key values, in order and once each.
// One that is not [Dated] is given as the nearest time that is not.
func (t *Table) Times(ctx context.Context, db pg.DB, keys string, args ...any) ([]time.Time, error) {
	return pg.Values[time.Time](ctx, db, fmt.Sprintf(`
		SELECT DISTINCT least(greatest(at, %s::timestamptz - interval '1 second'), %s)
		FROM (SELECT %s AS at FROM (%s) k(key) OFFSET 0) k WHERE at IS NOT NULL ORDER BY 1`,
		literal(Dated.From), literal(Dated.To), t.TimeOfKey("k.key"), keys), args...)
}

// Narrow returns the table for looking up, updating and removing only the keys of a query.
//
// The key alone would prune partitions as a statement runs, after all have been locked and
// planned. So the statements also name the keys' periods, which the planner prunes by.
func (t *Table) Narrow(ctx context.Context, db pg.DB, keys string, args ...any) (*Table, error) {
	if !t.Partitioned() {
		return t, nil
	}
	times, err := t.Times(ctx, db, keys, args...)
	if err != nil || len(times) > 0 && (!Dated.Holds(times[0]) || !Dated.Holds(times[len(times)-1])) {
		return t, err
	}
	windows := []string{"false"}
	for _, span := range t.calendar().Cover(times, maxWindows) {
		// Of a partition without statistics, the planner takes a plain pair of bounds to leave
		// one row in 200, and would then rather scan it than look each key up. ANY hides the pair.
		windows = append(windows, fmt.Sprintf("t.%[1]s >= ANY (ARRAY[%[2]s::%[4]s]) AND t.%[1]s < %[3]s::%[4]s",
			pg.Name(t.Settings.TimeColumn), literal(span.From), literal(span.To), t.timeType()))
	}
	narrow := *t
	narrow.window = " AND (" + strings.Join(windows, " OR ") + ")"
	return &narrow, nil
}

// hasKey is the SQL for "the row t has a key value".
func (t *Table) hasKey(key string) string { return t.Layout.Key.Compare("t", "=", key) + t.window }
