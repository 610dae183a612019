package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// It comes last, since it fills Temporal and the catalog.
func init() {
	register(measure{name: "fleet", order: 100, about: "many pipelines on three workers, of which one is killed", run: measureFleet})
}

// regime is how a fleet's pipelines are run.
type regime struct {
	name string
	// setting is the YAML that asks for it.
	setting string
	// tick is the schedule's interval, or 0 for pipelines that follow.
	tick time.Duration
	// phase is about how long the fleet is watched before the loss, and again after it.
	phase time.Duration
}

func measureFleet(ctx context.Context, t *trial) error {
	if err := t.autovacuum(ctx, true); err != nil {
		return err
	}
	t.atEnd(func(ctx context.Context) error { return t.autovacuum(ctx, false) })
	f, err := t.newFleet(ctx)
	if err != nil {
		return err
	}
	// Five runs a second leave two workers room to catch up, on two cores.
	tick := time.Duration(max(t.pipelines/5, 5)) * time.Second
	for _, r := range []regime{
		{name: fmt.Sprintf("scheduled every %.0f s", tick.Seconds()), setting: "schedule: " + tick.String(), tick: tick, phase: 2 * tick},
		{name: "following", setting: "follow: true", phase: 3 * tick / 2},
	} {
		t.logf("  %d pipelines, %s", t.pipelines, r.name)
		if err := errors.Join(f.loseWorker(ctx, r), f.halt(ctx)); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

// loseWorker runs the fleet under steady writes, kills a worker at work, and waits until every target has converged.
func (f *fleet) loseWorker(ctx context.Context, r regime) error {
	if err := f.fillWorkers(ctx); err != nil {
		return err
	}
	if err := f.schedule(ctx, r.setting); err != nil {
		return err
	}
	stopWriting := every(ctx, commitEvery/time.Duration(f.pipelines), f.write)
	defer func() { _ = stopWriting() }()
	if err := f.awaitAll(ctx, "every pipeline is under way", underWay, time.Now()); err != nil {
		return err
	}
	peaks := connections{}
	stopCounting := every(ctx, 100*time.Millisecond, func(ctx context.Context) error { return peaks.count(ctx, f.db) })
	defer func() { _ = stopCounting() }()

	start, err := f.read(ctx, 0)
	if err != nil {
		return err
	}
	before, err := f.read(ctx, r.untilLoss())
	if err != nil {
		return err
	}
	lost, err := f.kill(ctx)
	if err != nil {
		return err
	}
	after, err := f.read(ctx, r.phase)
	if err != nil {
		return err
	}
	if err := stopWriting(); err != nil {
		return err
	}
	if err := errors.Join(f.awaitAll(ctx, "every target has converged", converged), stopCounting()); err != nil {
		return err
	}

	found := f.record(fmt.Sprintf("the lag of %d pipelines, %s", f.pipelines, r.name), seconds)
	if err := f.addLags(ctx, found, start.at, lost); err != nil {
		return err
	}
	found.notef("The workers applied %s batches before the loss, and %s after it.", before.applied(start), after.applied(before))
	found.notef("They had at most %s connections, and %d together.", peaks.byWorker(), peaks[allWorkers])
	found.notef("%s", before.cost(start))
	found.notef("Every target converged.")
	return nil
}

// untilLoss ends as a schedule's runs begin, since the workers rest between those.
func (r regime) untilLoss() time.Duration {
	if r.tick == 0 {
		return r.phase
	}
	// Temporal counts a schedule's intervals from the Unix epoch.
	return r.phase - time.Duration(time.Now().UnixNano())%r.tick
}

// every calls f at that interval until it is stopped, or f fails. stop returns that error, as often as it is called.
func every(ctx context.Context, interval time.Duration, f func(context.Context) error) (stop func() error) {
	stopped, cancel := context.WithCancel(ctx)
	var running errgroup.Group
	running.Go(func() error {
		for ticks := time.Tick(interval); ; {
			select {
			case <-stopped.Done():
				return nil
			case <-ticks:
				if err := f(ctx); err != nil {
					return err
				}
			}
		}
	})
	return func() error { cancel(); return running.Wait() }
}
