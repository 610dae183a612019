package load

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/transform"
)

// loader loads one range.
type loader struct {
	transform.Job
	local source.Local
	stage int64
}

const (
	// A source that is slow or locked is better waited for by Transform, which keeps nobody from the pipeline's lock.
	// A deferred constraint would fail the commit, when it is too late to decline.
	before = "SET LOCAL statement_timeout = '10s'; SET CONSTRAINTS ALL IMMEDIATE"
	after  = "SET LOCAL statement_timeout = 0"
)

// writeSQL takes the checksum from the rows that are to be written. From the
// written ones, it would hide from the smoke test what a trigger has altered.
const writeSQL = `
WITH georefresh_plain AS MATERIALIZED (%[1]s),
written AS (%[2]s FROM georefresh_plain d WHERE %[3]s)
SELECT count(*) FILTER (WHERE %[3]s),
	georefresh.wrap(sum(georefresh.row_hash(ARRAY[%[4]s], shape::bytea)) FILTER (WHERE %[3]s)),
	array_agg(key) FILTER (WHERE (%[3]s) IS NOT TRUE),
	EXISTS (%[5]s)
FROM georefresh_plain`

// write implements [apply.Direct].
func (l loader) write(ctx context.Context, tx pgx.Tx, batchKey string) (apply.Loaded, error) {
	if err := pg.ExecAll(ctx, tx, before); err != nil {
		return apply.Loaded{}, err
	}
	loaded, others, err := l.writePlain(ctx, tx, batchKey)
	if err == nil && len(others) > 0 {
		err = l.stageOthers(ctx, tx, others)
	}
	if fault.IsPermanent(err) || fault.Code(err) != "" && ctx.Err() == nil {
		// The general way may not meet the fault. Or else it finds the row that is to blame, or the words for it.
		return loaded, fmt.Errorf("%w: %w", apply.ErrDeclined, err)
	} else if err != nil {
		return loaded, fmt.Errorf("loading %s from %s: %w", l.Target.Layout.Target, l.Target.Layout.Source, err)
	}
	return loaded, pg.ExecAll(ctx, tx, after)
}

// writePlain writes the range's plain rows, and returns the keys of the others.
func (l loader) writePlain(ctx context.Context, tx pgx.Tx, batchKey string) (loaded apply.Loaded, others []string, err error) {
	rows, err := l.local.Select(ctx, tx, l.Selected)
	if err != nil {
		return loaded, nil, err
	} else if rows == nil {
		return loaded, nil, decline("the source cannot give it as a query")
	}
	plain, err := l.Plain(rows)
	if err != nil {
		return loaded, nil, err
	}
	value := func(i int) string { return fmt.Sprintf("v%d", i) }
	sql := fmt.Sprintf(writeSQL, plain,
		l.Target.InsertActive(value, "shape", fmt.Sprintf("$%d", len(rows.Args)+1)), "active AND shape IS NOT NULL",
		pg.List(l.Target.Layout.Fields, func(i int, _ layout.Field) string { return value(i) + "::text" }), pg.Rewritten)

	var rewritten bool
	err = tx.QueryRow(ctx, sql, append(rows.Args, batchKey)...).Scan(&loaded.Rows, &loaded.Checksum, &others, &rewritten)
	if err == nil && rewritten {
		err = decline("a table was truncated or rewritten while the source was read")
	}
	return loaded, others, err
}

func decline(reason string) error { return fmt.Errorf("%w: %s", apply.ErrDeclined, reason) }
