package rollup

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Keeper works on a pipeline's rollups in one transaction. To write, that must have the pipeline's
// lock to itself, or else the lock on its row, and must have read Pipeline under the lock.
type Keeper struct {
	Tx       pgx.Tx
	Pipeline sqlc.Pipeline
	Target   *target.Table
	// File has the settings of the rollups' layers, and Run names the run that their dirty tiles count for.
	File *config.Pipeline
	Run  string
}

// Keep takes the rows that went out of the rollups, and those that came into them. Each is
// a query of active rows with the columns of [target.Table.ActiveRows], or "" for none.
func (k Keeper) Keep(ctx context.Context, went, came string) error {
	return k.each(ctx, func(r *Rollup) error {
		if err := pg.ExecAll(ctx, k.Tx, plainLookups); err != nil {
			return err
		}
		var changed posted
		_, err := k.sifted(ctx, r, func(sift sieve) (err error) {
			var facts []string
			if went != "" {
				facts = append(facts, r.facts(k.Target.Layout, sift(went), -1))
			}
			if came != "" {
				facts = append(facts, r.facts(k.Target.Layout, sift(came), 1))
			}
			changed, err = k.post(ctx, r, strings.Join(facts, " UNION ALL "), false)
			return err
		})
		if err != nil {
			return err
		}
		if err := k.show(ctx, r, changed, false); err != nil {
			return err
		}
		return pg.ExecAll(ctx, k.Tx, anyLookups)
	})
}

// Each of a batch's look-ups finds a row or two and is not repeated, so a bitmap or a cache for it costs more than it saves.
const (
	plainLookups = "SET LOCAL enable_bitmapscan = off; SET LOCAL enable_memoize = off"
	anyLookups   = "SET LOCAL enable_bitmapscan TO DEFAULT; SET LOCAL enable_memoize TO DEFAULT"
)

// show publishes the groups that have changed.
func (k Keeper) show(ctx context.Context, r *Rollup, changed posted, shapes bool) error {
	if changed.miscounted {
		if err := sqlc.New(k.Tx).SetMiscounted(ctx, r.ID, true); err != nil {
			return err
		}
	}
	if len(changed.keys) == 0 {
		return nil
	}
	return k.publish(ctx, r, scope{keys: changed.keys, shapes: shapes})
}

// Screen returns those of a batch's rows for which a rollup's SQL fails, so that they can be kept from the target.
// came is a query of the rows whose numbers are in $1. The rollup need only be planned.
func (k Keeper) Screen(ctx context.Context, r *Rollup, came string, rows []int32) (refused []int32, reasons []string, err error) {
	// Looking a region up takes long and cannot fail, so the point stands in for it.
	refusals, err := pg.Isolate(ctx, k.Tx, rows, probe(r.factsIn(k.Target.Layout, came, 1, "f.point", "record")))
	for _, refusal := range refusals {
		refused = append(refused, refusal.Row)
		reasons = append(reasons, fmt.Sprintf("the rollup %s cannot count the row: %s", r.Table, refusal.Reason()))
	}
	return refused, reasons, r.explain(err)
}

// Refill counts all the target's rows anew, and writes the groups that were wrong.
func (k Keeper) Refill(ctx context.Context) error {
	return k.each(ctx, func(r *Rollup) error {
		if _, err := k.count(ctx, r); err != nil {
			return err
		}
		return k.publish(ctx, r, scope{shapes: true})
	})
}

// count makes the ledgers equal to the target's rows, and says why some of those have no fact, if any.
func (k Keeper) count(ctx context.Context, r *Rollup) (leftOut string, err error) {
	if err := sqlc.New(k.Tx).SetMiscounted(ctx, r.ID, false); err != nil {
		return "", err
	}
	return k.sifted(ctx, r, func(sift sieve) error {
		_, err := k.post(ctx, r, r.facts(k.Target.Layout, sift(k.Target.ActiveRows()), 1), true)
		return err
	})
}

// Forget drops the rollups' working state. Their tables stay.
func (k Keeper) Forget(ctx context.Context) error {
	return k.each(ctx, func(r *Rollup) error { return k.forget(ctx, r) })
}

func (k Keeper) forget(ctx context.Context, r *Rollup) error {
	if err := pg.ExecAll(ctx, k.Tx, r.dropOwn()...); err != nil {
		return err
	}
	return sqlc.New(k.Tx).DeleteRollup(ctx, r.ID)
}

func (k Keeper) each(ctx context.Context, work func(*Rollup) error) error {
	rollups, err := Load(ctx, k.Tx, k.Pipeline)
	if err != nil {
		return err
	}
	for _, r := range rollups {
		if err := work(r); err != nil {
			return r.explain(err)
		}
	}
	return nil
}

func (r *Rollup) explain(err error) error {
	if err == nil {
		return nil
	}
	return fault.WithRemedy(fmt.Errorf("keeping the rollup %s: %w", r.Table, err),
		"undo what was done to its table or to what its SQL calls; the next refresh puts back its own columns and indexes")
}
