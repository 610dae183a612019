package oracle

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed watch.sql
var watchSQL string

// Watch puts the oracle's triggers in place. The pipelines must have loaded all that is in their ledgers.
func (o *Oracle) Watch(ctx context.Context) error {
	return pgx.BeginFunc(ctx, o.Target, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, watchSQL); err != nil {
			return err
		}
		for _, l := range o.Layers {
			_, err := tx.Exec(ctx, fmt.Sprintf(
				"CREATE TRIGGER oracle AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION oracle.log_write()", l.table()))
			if err != nil {
				return err
			}
			err = tx.QueryRow(ctx, "SELECT last_batch, clock_timestamp() FROM georefresh.pipeline WHERE name = $1", l.Name).Scan(&l.firstBatch, &l.watchedAt)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

type write struct {
	XID string
	Row
}

type batch struct {
	XID       string
	At        time.Time
	Number    int64
	Key, Kind string
	// Taken counts the keys that it read, and Written those that it says it wrote.
	Written, Taken int
	// CaughtUp is the pipeline's, before this batch.
	CaughtUp time.Time
}

// History counts what a pipeline has done since Watch.
type History struct{ Batches, Backfilled, Writes int }

// Audit judges all that the triggers have logged of a pipeline.
func (o *Oracle) Audit(ctx context.Context, l *Layer) (h History, err error) {
	var (
		writes  []write
		batches []batch
		mishaps []struct{ Failure, Reread string }
	)
	err = o.snapshot(ctx, func(tx pgx.Tx) (err error) {
		writes, err = query[write](ctx, tx, `
			SELECT xid::text, id, coalesce(rev, 0), coalesce(name, ''), coalesce(shape, ''), gone, false
			FROM oracle.write WHERE layer = $1 ORDER BY seq`, l.Name)
		if err != nil {
			return err
		}
		batches, err = query[batch](ctx, tx, `
			SELECT xid::text, at, number, key, kind, written, taken, caught_up FROM oracle.batch WHERE layer = $1 ORDER BY seq`, l.Name)
		if err != nil {
			return err
		}
		mishaps, err = query[struct{ Failure, Reread string }](ctx, tx, "SELECT DISTINCT failure, reread FROM oracle.mishap WHERE layer = $1", l.Name)
		return err
	})
	if err != nil {
		return h, err
	}

	report := o.reporter(l.Name)
	auditRecord(l.firstBatch, batches, writes, report)
	l.Ledger.auditOrder(writes, report)
	l.Ledger.auditIntake(batches, l.watchedAt, max(l.Echo, 1), report)
	// Every fault in a soak passes, so none is a reason for either. A baseline would also hide a loss.
	for _, m := range mishaps {
		if m.Failure != "" {
			report(Failed, "%s", m.Failure)
		}
		if m.Reread != "" {
			report(Reread, "%s", m.Reread)
		}
	}
	for _, b := range batches {
		if b.Kind == "backfill" {
			h.Backfilled++
		}
	}
	h.Batches, h.Writes = len(batches), len(writes)
	return h, nil
}
