package main

import "context"

// It follows the others on the shared parcels, since it leaves those bloated.
func init() {
	register(measure{name: "backlog", order: 13, about: "changes to 20% of the rows, in 20 commits", run: measureBacklog})
}

func measureBacklog(ctx context.Context, t *trial) error {
	p, k, err := t.keptParcels(ctx, floor, logical)
	if err != nil {
		return err
	}
	changes := t.rows / 5
	found, err := t.race(ctx, race{
		title:      "a backlog of " + changesIn(changes, p.rows),
		next:       func(ctx context.Context, _ int) error { return p.edit(ctx, changes, 20) },
		contenders: allSlow(p.floor(), p.logical(), k.refreshing()),
	})
	if err != nil {
		return err
	}
	found.atMost(2, floor)
	found.aheadOf(logical)
	return nil
}
