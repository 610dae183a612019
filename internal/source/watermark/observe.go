package watermark

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// maxTies is how many rows may share the floor's value and still be looked at
// in every pass, in case another one joins them.
const maxTies = 1000

// observe opens a pass. The order matters: first the newest value, then the
// transactions that may hold lower ones, and only then the pass's snapshot.
func (c *Capture) observe(ctx context.Context, p *position) error {
	var w column
	var seen observation
	var booted time.Time
	err := c.Snapshot(ctx, func(tx pgx.Tx) (err error) {
		if p.State.Parts == nil {
			if p.State, err = c.State(ctx, tx); err != nil {
				return err
			}
		}
		if w, err = c.verify(ctx, tx, p); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, "SELECT clock_timestamp(), pg_postmaster_start_time()").Scan(&seen.at, &booted); err != nil {
			return err
		}
		seen.newest, err = c.newest(ctx, tx, w)
		return err
	})
	if err != nil {
		return err
	}
	if booted.Unix() != p.Booted {
		if p.Newest != nil && (seen.newest == nil || seen.newest.Value < *p.Newest) {
			return &source.GapError{Routine: true, Cause: fmt.Sprintf(
				"the newest rows of %s are gone since its server restarted, as after a restore from a backup", c.Layout.Source)}
		}
		p.Seen = 0 // after a crash, a server may hand out a transaction ID again
	}
	if floor := p.Floor.Bound; w.IsInteger() && floor != nil && seen.newest != nil && seen.newest.Value < floor.Value {
		return &source.GapError{Routine: true, Cause: fmt.Sprintf(
			"the highest value of %q has gone back, so changes below the old one may have been missed", w.Name)}
	}
	if p.Booted, p.Newest = booted.Unix(), nil; seen.newest != nil {
		p.Newest = &seen.newest.Value
	}

	if seen.open, err = openTransactions(ctx, c.DB); err != nil {
		return err
	}
	p.Pass = &pass{Floor: p.Floor.rise(w, seen)}
	return c.DB.QueryRow(ctx, "SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint").Scan(&p.Pass.XMin)
}

// newest returns the column's highest value. Timestamps in the future do not
// count: one of them would lift the floor above all the changes to come.
func (c *Capture) newest(ctx context.Context, tx pgx.Tx, w column) (*bound, error) {
	value, sane := "max(%s)", "true"
	if !w.IsInteger() {
		value, sane = "(extract(epoch FROM max(%s)) * 1000000)", fmt.Sprintf("%s BETWEEN '1000-01-01' AND %s", w.sql(), w.now())
	}
	var newest *int64
	err := tx.QueryRow(ctx, fmt.Sprintf("SELECT "+value+"::bigint FROM %s t WHERE %s", w.sql(), c.Name(), sane)).Scan(&newest)
	if err != nil || newest == nil {
		return nil, c.Explain(err)
	}
	b := &bound{Value: *newest}
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s t WHERE %s = %s OFFSET %d)",
		c.Name(), w.sql(), w.literal(b.Value), maxTies)).Scan(&b.Exclusive)
	return b, err
}

// openTransactions lists the transactions that could still commit a row.
// pg_locks shows every one to any role, even before it has written. A prepared
// one leaves pg_locks's list for pg_prepared_xacts, so that is read second.
func openTransactions(ctx context.Context, db pg.DB) (open transactions, err error) {
	open.Running, err = pg.Values[string](ctx, db, `
		SELECT l.virtualxid FROM pg_locks l
		WHERE l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock' AND l.granted AND l.pid <> pg_backend_pid()
		  AND l.pid NOT IN (SELECT pid FROM pg_stat_activity WHERE datname IS DISTINCT FROM current_database() AND datname IS NOT NULL)
		  AND l.pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
		  AND NOT pg_is_in_recovery()`)
	if err != nil {
		return open, err
	}
	open.Prepared, err = pg.Values[string](ctx, db, "SELECT transaction::text FROM pg_prepared_xacts WHERE database = current_database()")
	return open, err
}
