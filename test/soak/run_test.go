//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/georefresh/georefresh/test/soak/oracle"
)

// patience is how much longer than its plan a soak may take, to start and to recover, before it counts as stuck.
const patience = 8 * time.Minute

// plan is the size of a soak.
type plan struct {
	binary string
	seed   uint64
	length time.Duration
	faults int
	// brief has each fault last no longer than it must, and keeps the sources in the target's database.
	brief bool
	// ambush is how long a fault waits for a worker to be in a transaction.
	ambush time.Duration

	// backfills is set if some manual runs are backfills, which also mend what was lost.
	backfills bool
	// only names the one pipeline to run, or is "" for all.
	only        string
	workerCount int
	rows        int // in each layer
	// The mean times between one source's transactions, manual runs, scheduled runs and checks.
	writeEvery, meddleEvery, schedule, checkEvery time.Duration

	// enough says whether to stop early, with these findings.
	enough func([]oracle.Finding) bool
}

var errEnough = errors.New("the oracle has found harm")

// run soaks, and returns what kept it from doing so to the end. The oracle has the findings.
func (w *world) run() error {
	if err := w.load(); err != nil {
		return errors.Join(err, context.Cause(w.ctx))
	}
	w.tally.began = time.Now()

	writing, stop := context.WithCancel(w.ctx)
	defer stop()
	var busy sync.WaitGroup
	for _, l := range w.layers {
		busy.Go(func() { l.keepWriting(writing, w.writeEvery) })
	}
	meddling := w.newRandom()
	busy.Go(func() { w.meddle(writing, meddling) })
	busy.Go(func() { w.observe(writing) })
	w.injectFaults(writing, w.newRandom())
	stop()
	busy.Wait()

	w.tally.ended = time.Now()
	if err := w.awaitCaughtUp(w.tally.ended); err != nil {
		return err
	}
	w.tally.recovered = time.Now()
	return persist(w.ctx, w.auditAll)
}

// observe has the oracle look all through the run. What it cannot see now, as while a server is down, it sees later.
func (w *world) observe(ctx context.Context) {
	for round := 0; ctx.Err() == nil; round++ {
		w.checkAll()
		if round%2 == 0 {
			_, _ = w.oracle.Target.Exec(w.ctx, ageingSQL)
			_ = w.oracle.Measure(w.ctx)
		}
		if round%10 == 9 {
			_ = w.auditAll()
		}
		if w.enough(w.oracle.Findings()) {
			w.fail(errEnough)
		}
		sleep(ctx, w.checkEvery)
	}
}

func (w *world) checkAll() {
	for _, l := range w.layers {
		if progress, err := w.oracle.Check(w.ctx, l.Layer); err != nil {
			w.note("%s cannot be checked: %v", l.Name, err)
		} else {
			w.tally.noteLag(l.Name, time.Since(progress.CaughtUp))
		}
	}
}

func (w *world) auditAll() error {
	for _, l := range w.layers {
		history, err := w.oracle.Audit(w.ctx, l.Layer)
		if err != nil {
			return err
		}
		w.tally.noteHistory(l.Name, history)
	}
	return nil
}

// awaitCaughtUp waits until each pipeline has caught up with its last write and delivered its purges,
// with no help but its schedule. The check that finds it so has compared every row and tile.
func (w *world) awaitCaughtUp(lastWrite time.Time) error {
	for _, l := range w.layers {
		for {
			progress, err := w.oracle.Check(w.ctx, l.Layer)
			if err == nil && progress.Purged && progress.CaughtUp.After(lastWrite) {
				break
			}
			if w.ctx.Err() != nil {
				return fmt.Errorf("%s has not caught up: %w", l.Name, context.Cause(w.ctx))
			}
			sleep(w.ctx, time.Second)
		}
	}
	return nil
}
