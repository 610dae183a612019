package main

import (
	"context"
	"errors"
	"fmt"
)

func init() {
	register(measure{name: "large", order: 12, about: "the same changes, and none, in ten times the rows", run: measureLarge})
}

// measureLarge times both sizes in the same rounds, and the floor too, which shows what the size costs PostgreSQL itself.
func measureLarge(ctx context.Context, t *trial) error {
	usual, usualKeeper, err := t.keptParcels(ctx, floor)
	if err != nil {
		return err
	}
	large, err := t.newParcels(ctx, "large", 10*t.rows, &t.cleanups)
	if err != nil {
		return err
	}
	k, err := t.keepLoaded(ctx, large.layer)
	if err != nil {
		return err
	}
	if err := t.copyFor(ctx, large.layer, floor); err != nil {
		return err
	}

	// To read all the rows after every run would take minutes, so that is left to the end.
	usual.checks, large.checks = changedRows, changedRows
	defer func() { usual.checks = allRows }()
	onUsual := func(c contender) contender { c.name = sized(c.name, usual.rows); return c }
	changes := t.rows / 100
	found, err := t.race(ctx, race{
		title: changesIn(changes, large.rows),
		next: func(ctx context.Context, _ int) error {
			return errors.Join(usual.edit(ctx, changes, 1), large.edit(ctx, changes, 1))
		},
		contenders: []contender{large.floor(), k.refreshing(), onUsual(usual.floor()), onUsual(usualKeeper.refreshing())},
	})
	if err != nil {
		return err
	}
	growth := func(name string) float64 { return found.median(name) / found.median(sized(name, usual.rows)) }
	found.reach(fmt.Sprintf("at most 1.5 × the time in %s rows", number(usual.rows)), times(growth(ours)), growth(ours) <= 1.5)
	found.notef("The floor takes %s its time in %s rows.", times(growth(floor)), number(usual.rows))

	if err := errors.Join(k.check(ctx, allRows), large.check(ctx, floor, large.db, floor, allRows), usualKeeper.check(ctx, allRows)); err != nil {
		return err
	}
	return t.raceIdle(ctx, large.rows, k.idling(ours))
}
