// Package invalidate works out which tiles each committed batch has dirtied,
// and delivers them from the outbox to the pipeline's caches.
package invalidate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Invalidator keeps the caches' clients between steps. Its zero value is ready for use.
type Invalidator struct {
	bell outbox.Bell

	mu      sync.Mutex
	clients map[string]client // by pipeline and cache name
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

// Run delivers to all caches side by side, for at most budget. A cache that
// fails makes no error: its purges stay in the outbox, and the result says so.
func (v *Invalidator) Run(ctx context.Context, p *pipeline.Pipeline, budget time.Duration) (result Result, err error) {
	deliveries := p.Deliveries()
	if err := v.FindTiles(ctx, p); err != nil || len(deliveries) == 0 {
		return result, err
	}
	if err := sqlc.New(p.DB).RegisterConsumers(ctx, p.Consumers(), p.State.ID); err != nil {
		return result, err
	}

	bounded, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	errs := make([]error, len(deliveries))
	var finished sync.Map // of the consumers' names
	var wg, keeping sync.WaitGroup
	meanwhile, stop := context.WithCancel(bounded)
	for i, d := range deliveries {
		wg.Go(func() {
			errs[i] = drainBehind(bounded, v.consumer(p, d), &finished)
			finished.Store(d.Name, true)
			v.bell.Ring(p.State.ID)
			if errs[i] == nil {
				keeping.Go(func() { v.keepAfter(meanwhile, lookEvery, p, d) })
			}
		})
	}
	wg.Wait()
	stop()
	keeping.Wait()

	for i, err := range errs {
		_, refused := errors.AsType[outbox.RefusalError](err)
		switch name := deliveries[i].Cache.Name; {
		case refused && fault.IsPermanent(err):
			result.Refused = fmt.Errorf("the cache %s refuses purges, which stay pending: %w", name, err)
		case refused:
			p.Log.Warn("a purge failed, and stays pending", "cache", name, "error", err)
		case err != nil && bounded.Err() == nil:
			return result, err
		}
	}
	err = result.count(ctx, p)
	return result, err
}

// drainBehind keeps up with the consumers ahead of c, until they have finished.
func drainBehind(ctx context.Context, c outbox.Consumer, finished *sync.Map) error {
	for {
		news := c.Bell.Next(c.Pipeline)
		more := slices.ContainsFunc(c.Behind, func(name string) bool {
			_, done := finished.Load(name)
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
func (v *Invalidator) keepAfter(ctx context.Context, wait time.Duration, p *pipeline.Pipeline, d pipeline.Delivery) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
		v.keep(ctx, p, d)
	}
}

func (r *Result) count(ctx context.Context, p *pipeline.Pipeline) error {
	consumers, err := sqlc.New(p.DB).Consumers(ctx, p.State.ID, p.Consumers())
	states := map[string]sqlc.ConsumersRow{}
	for _, c := range consumers {
		states[c.Name] = c
	}
	var waits []time.Duration
	for _, d := range p.Deliveries() {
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
			r.Failures = append(r.Failures, fmt.Sprintf("purges are pending for the cache %s: %s", d.Cache.Name, *c.Failure))
		}
		// One that only waits for its turn has no time of its own.
		if c.Wait > 0 || !slices.ContainsFunc(d.Behind, func(ahead string) bool { return states[ahead].Pending >= c.Pending }) {
			waits = append(waits, c.Wait)
		}
	}
	if len(waits) > 0 {
		r.Wait = slices.Min(waits)
	}
	return err
}

// Rewind makes some caches, and all that are stacked in front of them, get again
// every purge since their tiles were last seen to be fresh.
func Rewind(ctx context.Context, p *pipeline.Pipeline, caches []string) error {
	caches = slices.Clone(caches)
	for _, c := range p.Config.Tiles.Purge {
		if slices.ContainsFunc(c.After, func(inner string) bool { return slices.Contains(caches, inner) }) {
			caches = append(caches, c.Name)
		}
	}
	return sqlc.New(p.DB).RewindConsumers(ctx, p.State.ID, caches)
}
