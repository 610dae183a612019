// Package history keeps target.history: each version of each active row, with
// the time from which and to which it was the target's.
//
// Every function does nothing for a target without one. Those that write need the pipeline's lock.
package history

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Table is the history of a pipeline's target.
type Table struct {
	Target   *target.Table
	Pipeline int32
}

// kept is false also until the source's columns are known.
func (h Table) kept() bool { return h.Target.Settings.KeepsHistory() && !h.Target.Layout.Provisional }

func (h Table) name() string { return h.Target.Settings.History.SQL() }

func (h Table) columns(prefix string) string {
	return pg.List(h.Target.Layout.Columns(), func(_ int, f layout.Field) string { return prefix + pg.Name(f.Name) })
}

// sameKey is the SQL for "the rows h and r have one key".
func (h Table) sameKey() string {
	key := h.Target.Layout.Key
	return fmt.Sprintf("(%s) = (%s)", key.Columns("h"), key.Columns("r"))
}

// Record ends the versions that a batch's delta has replaced, and begins those that it has written.
func (h Table) Record(ctx context.Context, tx pgx.Tx, batch int64, firstLoad bool) error {
	if !h.kept() {
		return nil
	}
	at, err := sqlc.New(tx).TickHistory(ctx, h.Pipeline, nil, batch)
	if err == nil && !firstLoad {
		// A new row too may have an open version, if somebody else has deleted it from the target.
		err = h.end(ctx, tx, at, h.Target.OldRows()+" UNION ALL "+h.Target.NewRows())
	}
	if err == nil {
		err = h.begin(ctx, tx, at, h.Target.NewRows())
	}
	return h.explain(err)
}

// Close ends the versions of rows that leave the target without a delta. rows is a query
// with the key's columns. batch is the number of the batch that this is a part of, or 0.
func (h Table) Close(ctx context.Context, tx pgx.Tx, batch int64, rows string) error {
	if !h.kept() {
		return nil
	}
	at, err := sqlc.New(tx).TickHistory(ctx, h.Pipeline, nil, batch)
	if err == nil {
		err = h.end(ctx, tx, at, rows)
	}
	return h.explain(err)
}

// Align makes the open versions equal to the target's rows, whatever has become of either. It reads both tables whole.
func (h Table) Align(ctx context.Context, tx pgx.Tx) error {
	if !h.kept() {
		return nil
	}
	var last *time.Time // the table may have outlived an earlier pipeline, and its clock
	if err := tx.QueryRow(ctx, "SELECT greatest(max(valid_from), max(valid_to)) FROM "+h.name()).Scan(&last); err != nil {
		return h.explain(err)
	}
	at, err := sqlc.New(tx).TickHistory(ctx, h.Pipeline, last, 0)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, fmt.Sprintf(`
		UPDATE %s h SET valid_to = $1 WHERE h.valid_to IS NULL
		AND NOT EXISTS (SELECT FROM (%s) r WHERE %s AND ROW(%s)::text = ROW(%s)::text)`,
		h.name(), h.Target.ActiveRows(), h.sameKey(), h.columns("h."), h.columns("r.")), at)
	if err == nil {
		// A plan made for an empty table would scan it for each row, as it fills.
		err = h.begin(ctx, tx, at, fmt.Sprintf("SELECT * FROM (%s) r WHERE NOT EXISTS (SELECT FROM %s h WHERE h.valid_to IS NULL AND %s) ORDER BY %s",
			h.Target.ActiveRows(), h.name(), h.sameKey(), h.Target.Layout.Key.Columns("r")))
	}
	return h.explain(err)
}

func (h Table) end(ctx context.Context, tx pgx.Tx, at time.Time, rows string) error {
	// The limit keeps the planner to the key's index, whatever its statistics say of the open versions.
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		UPDATE %[1]s SET valid_to = $1 WHERE ctid = ANY (ARRAY(
			SELECT (SELECT h.ctid FROM %[1]s h WHERE %[2]s AND h.valid_to IS NULL LIMIT 1)
			FROM (SELECT DISTINCT %[3]s FROM (%[4]s) r) r))`, h.name(), h.sameKey(), h.Target.Layout.Key.Columns("r"), rows), at)
	return err
}

func (h Table) begin(ctx context.Context, tx pgx.Tx, at time.Time, rows string) error {
	_, err := tx.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s, valid_from) SELECT %s, $1 FROM (%s) r", h.name(), h.columns(""), h.columns("r."), rows), at)
	return err
}

// prunedAtOnce keeps each delete short.
const prunedAtOnce = 10_000

// Prune deletes the versions that ended before target.history_retention. It needs no lock.
func (h Table) Prune(ctx context.Context, db pg.DB) error {
	for keep := h.Target.Settings.HistoryRetention; h.kept() && keep > 0; {
		pruned, err := db.Exec(ctx, fmt.Sprintf(`
			DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(
				SELECT ctid FROM %[1]s WHERE %[2]s << tstzrange(now() - $1::interval, NULL) LIMIT $2))`, h.name(), period), keep, prunedAtOnce)
		if err != nil || pruned.RowsAffected() < prunedAtOnce {
			return h.explain(err)
		}
	}
	return nil
}

func (h Table) explain(err error) error {
	if err == nil {
		return nil
	}
	return fault.WithRemedy(fmt.Errorf("writing the history %s: %w", h.Target.Settings.History, err),
		"undo what was done to that table, or run `georefresh backfill`, which creates what is missing of it")
}
