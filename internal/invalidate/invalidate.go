// Package invalidate works out which tiles each committed batch has dirtied,
// and delivers them from the outbox to each layer's caches.
package invalidate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Invalidator keeps the caches' clients between steps. Its zero value is ready for use.
type Invalidator struct {
	bell outbox.Bell

	mu      sync.Mutex
	clients map[string]client // by layer and cache name
	// One connection listens for as long as any Keep runs.
	keepers       int
	stopListening context.CancelFunc
}

// Result says what is left to deliver.
type Result struct {
	// Pending counts the batches that caches have yet to get, once for each cache.
	Pending int64
	// Repurges counts those that they have yet to get a second time.
	Repurges int64
	// Wait is how long it is until any of those may be tried.
	Wait time.Duration
	// Failures says why, for each such cache that has failed.
	Failures []string
	// Refused is the error of a cache that will go on failing until somebody acts.
	Refused error
}

// Run delivers to all caches of all the pipeline's layers side by side, for at most budget.
// A cache that fails makes no error: its purges stay in the outbox, and the result says so.
func (v *Invalidator) Run(ctx context.Context, p *pipeline.Pipeline, budget time.Duration) (result Result, err error) {
	layers, err := v.tiledLayers(ctx, p)
	if err != nil {
		return result, err
	}
	turns, err := turnsOf(ctx, layers)
	if err != nil || len(turns) == 0 {
		return result, err
	}

	bounded, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	errs := make([]error, len(turns))
	var finished sync.Map // of places
	var wg, keeping sync.WaitGroup
	meanwhile, stop := context.WithCancel(bounded)
	for i, t := range turns {
		wg.Go(func() {
			errs[i] = drainBehind(bounded, v.consumer(t.layer, t.Delivery), &finished)
			finished.Store(t.place(), true)
			v.bell.Ring(t.layer.State.ID)
			if errs[i] == nil {
				keeping.Go(func() { v.keepAfter(meanwhile, lookEvery, t) })
			}
		})
	}
	wg.Wait()
	stop()
	keeping.Wait()

	for i, err := range errs {
		_, refused := errors.AsType[outbox.RefusalError](err)
		switch name := turns[i].label(); {
		case refused && fault.IsPermanent(err):
			result.Refused = fmt.Errorf("the cache %s refuses purges, which stay pending: %w", name, err)
		case refused:
			p.Log.Warn("a purge failed, and stays pending", "cache", name, "error", err)
		case err != nil && bounded.Err() == nil:
			return result, err
		}
	}
	err = result.count(ctx, layers)
	return result, err
}

// drainBehind keeps up with the consumers ahead of c, until they have finished.
func drainBehind(ctx context.Context, c outbox.Consumer, finished *sync.Map) error {
	for {
		news := c.Bell.Next(c.Pipeline)
		more := slices.ContainsFunc(c.Behind, func(name string) bool {
			_, done := finished.Load(place{c.Pipeline, name})
			return !done
		})
		if _, err := c.Drain(ctx); err != nil || !more {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-news:
		}
	}
}

// keepAfter takes up a cache's next turns, if a slow one keeps Run going for that long.
func (v *Invalidator) keepAfter(ctx context.Context, wait time.Duration, t turn) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
		v.keep(ctx, t)
	}
}

func (r *Result) count(ctx context.Context, layers []*layer.Layer) error {
	var waits []time.Duration
	for _, l := range layers {
		more, err := r.add(ctx, l)
		if err != nil {
			return err
		}
		waits = append(waits, more...)
	}
	if len(waits) > 0 {
		r.Wait = slices.Min(waits)
	}
	return nil
}

// add counts what a layer's caches have yet to get, and returns how long each must wait.
func (r *Result) add(ctx context.Context, l *layer.Layer) (waits []time.Duration, err error) {
	consumers, err := sqlc.New(l.DB).Consumers(ctx, l.State.ID, l.Consumers())
	states := map[string]sqlc.ConsumersRow{}
	for _, c := range consumers {
		states[c.Name] = c
	}
	for _, d := range l.Deliveries() {
		c := states[d.Name]
		switch {
		case c.Pending == 0:
			continue
		case d.Again:
			r.Repurges += c.Pending
		default:
			r.Pending += c.Pending
		}
		if c.Failure != nil {
			r.Failures = append(r.Failures, fmt.Sprintf("purges are pending for the cache %s: %s", l.Label(d.Cache.Name), *c.Failure))
		}
		// One that only waits for its turn has no time of its own.
		if c.Wait > 0 || !slices.ContainsFunc(d.Behind, func(ahead string) bool { return states[ahead].Pending >= c.Pending }) {
			waits = append(waits, c.Wait)
		}
	}
	return waits, err
}

// Rewind makes the caches with some labels, and all that are stacked in front of them,
// get again every purge since their tiles were last seen to be fresh.
func Rewind(ctx context.Context, p *pipeline.Pipeline, labels []string) error {
	layers, err := p.Layers(ctx)
	if err != nil {
		return err
	}
	for _, l := range layers {
		var caches []string
		for _, c := range l.Tiles.Purge {
			if slices.Contains(labels, l.Label(c.Name)) || slices.ContainsFunc(c.After, func(inner string) bool { return slices.Contains(caches, inner) }) {
				caches = append(caches, c.Name)
			}
		}
		if err := sqlc.New(l.DB).RewindConsumers(ctx, l.State.ID, caches); err != nil {
			return err
		}
	}
	return nil
}
