//go:build linux

package soak

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// load fills the sources, has the schedules' first runs fill the targets, and then sets the oracle to watch them.
func (w *world) load() error {
	for _, l := range w.layers {
		l.write(l.author, l.author.populate(), manner{})
	}
	filled := time.Now()
	if err := w.applySchedules(); err != nil {
		return err
	}
	if err := w.awaitCaughtUp(filled); err != nil {
		return err
	}
	return w.oracle.Watch(w.ctx)
}

func (w *world) applySchedules() error {
	w.applying.Lock()
	defer w.applying.Unlock()
	return persist(w.ctx, func() error { return w.operator.command(w.ctx, "schedule", "apply").Run() })
}

// meddle starts runs by hand, to compete with the schedules' and with each other. Faults may end
// any of the commands. A run that fails by itself shows to the oracle.
func (w *world) meddle(ctx context.Context, random *rand.Rand) {
	var running sync.WaitGroup
	defer running.Wait()
	room := make(chan struct{}, 6)
	for round := 0; ctx.Err() == nil; round++ {
		name, commands := w.layers[random.IntN(len(w.layers))].Name, []string{"refresh", "refresh"}
		if w.backfills && round%10 == 1 {
			commands[0] = "backfill"
		}
		for _, command := range commands {
			select {
			case room <- struct{}{}:
			default:
				continue
			}
			running.Go(func() {
				defer func() { <-room }()
				waiting, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				if w.operator.command(waiting, command, name).Run() == nil {
					w.tally.add(command)
				}
			})
		}
		sleep(ctx, between(random, 0, 2*w.meddleEvery))
	}
}

// ageingSQL lets time pass for what has a fixed life that is longer than a soak, so that
// its pruning is tested too: an abandoned stage or backlog, and a push's Idempotency-Key.
const ageingSQL = `
UPDATE georefresh.stage SET opened_at = opened_at - interval '1 hour' WHERE number IN (
	SELECT number FROM georefresh.stage WHERE state IN ('open', 'ready')
	AND now() - opened_at BETWEEN '1 minute' AND '1 hour' FOR UPDATE SKIP LOCKED);
UPDATE georefresh.backlog SET touched_at = touched_at - interval '1 day' WHERE id IN (
	SELECT id FROM georefresh.backlog WHERE now() - touched_at BETWEEN '2 minutes' AND '1 day' FOR UPDATE SKIP LOCKED);
UPDATE georefresh.push_key SET received_at = received_at - interval '1 day' WHERE key IN (
	SELECT key FROM georefresh.push_key WHERE now() - received_at BETWEEN '2 minutes' AND '1 day' FOR UPDATE SKIP LOCKED)`

// ceilings has what is bounded by a count that a soak does not reach in its first half.
var ceilings = map[string]int64{
	"target: taken_file rows": 1000 + 200, // the files that have gone, and those that wait
}
