package main

import "context"

func init() {
	register(measure{name: "changes", order: 11, about: "scattered changes to 1% of the rows", run: measureChanges})
}

func measureChanges(ctx context.Context, t *trial) error {
	p, k, err := t.keptParcels(ctx, floor, logical, textbook)
	if err != nil {
		return err
	}
	changes := t.rows / 100
	found, err := t.race(ctx, race{
		title:      changesIn(changes, p.rows),
		next:       func(ctx context.Context, _ int) error { return p.edit(ctx, changes, 1) },
		contenders: []contender{p.floor(), p.logical(), k.refreshing(), p.textbook(), p.rebuild()},
	})
	if err != nil {
		return err
	}
	found.atMost(3.5, floor)
	return nil
}

func changesIn(changes, rows int) string {
	return number(changes) + " changes in " + number(rows) + " rows"
}
