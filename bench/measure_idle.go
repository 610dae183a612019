package main

import "context"

func init() {
	register(measure{name: "idle", order: 10, about: "a refresh that finds nothing", run: measureIdle})
}

const smallRows = 1000

func measureIdle(ctx context.Context, t *trial) error {
	p, k, err := t.keptParcels(ctx)
	if err != nil {
		return err
	}
	small, err := t.newParcels(ctx, "small", smallRows, &t.cleanups)
	if err != nil {
		return err
	}
	smallKeeper, err := t.keepLoaded(ctx, small.layer)
	if err != nil {
		return err
	}
	return t.raceIdle(ctx, p.rows, k.idling(ours), smallKeeper.idling(sized(ours, smallRows)))
}

// raceIdle has three times the rounds, since they are so short.
func (t *trial) raceIdle(ctx context.Context, rows int, contenders ...contender) error {
	found, err := t.race(ctx, race{title: "a refresh that finds nothing in " + number(rows) + " rows", contenders: contenders, rounds: 3 * t.rounds})
	if err != nil {
		return err
	}
	var slowest float64
	for _, c := range contenders {
		slowest = max(slowest, found.median(c.name))
	}
	found.reach("under 150 ms", seconds.format(slowest), slowest < 0.150)
	return nil
}

// sized names a contender that runs on another size than the title's.
func sized(name string, rows int) string { return name + ", " + number(rows) + " rows" }
