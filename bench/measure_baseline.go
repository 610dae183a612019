package main

import (
	"context"
	"errors"
)

// It comes first, since its last load serves the measures that follow.
func init() {
	register(measure{name: "baseline", order: 1, about: "the first load of a table", run: measureBaseline})
}

func measureBaseline(ctx context.Context, t *trial) error {
	p, err := t.sharedParcels(ctx)
	if err != nil {
		return err
	}
	k, err := t.keep(ctx, p.layer)
	if err != nil {
		return err
	}
	if _, err := k.startWorker(ctx); err != nil {
		return err
	}
	found, err := t.race(ctx, race{
		title: "a baseline of " + number(p.rows) + " rows",
		next:  func(ctx context.Context, _ int) error { return warm(ctx, p.db, "source") },
		contenders: []contender{
			p.rebuild(),
			t.firstCopy(p.layer),
			{name: ours, slow: true, prepare: k.remove, run: k.run, check: func(ctx context.Context) error {
				return errors.Join(k.check(ctx, allRows), k.checkIndexes(ctx))
			}},
		},
	})
	if err != nil {
		return err
	}
	found.atMost(1.5, rebuild)
	found.aheadOf(logical)
	return p.db.exec(ctx, "VACUUM (ANALYZE) live.layer")
}
