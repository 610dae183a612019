// Package invalidate works out which tiles each committed batch has dirtied,
// and delivers them from the outbox to the pipeline's caches.
package invalidate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/purge"
	"github.com/georefresh/georefresh/sqlc"
)

// Invalidator keeps the caches' clients between steps. Its zero value is ready for use.
type Invalidator struct {
	mu      sync.Mutex
	clients map[string]client // by pipeline and cache name
}

type client struct {
	purge.Cache
	settings string
}

// Result says what is left to deliver.
type Result struct {
	// Pending counts the batches that caches have yet to get, once for each cache.
	Pending int64
	// Wait is how long it is until a cache with pending purges may be tried again.
	Wait time.Duration
	// Failures says why, for each such cache that has failed.
	Failures []string
	// Refused is the error of a cache that will go on failing until somebody acts.
	Refused error
}

// Run delivers to all caches side by side, for at most budget. A cache that
// fails makes no error: its purges stay in the outbox, and the result says so.
func (v *Invalidator) Run(ctx context.Context, p *pipeline.Pipeline, budget time.Duration) (result Result, err error) {
	if err := findTiles(ctx, p); err != nil || len(p.Config.Tiles.Purge) == 0 {
		return result, err
	}
	q := sqlc.New(p.DB)
	if err := q.RegisterConsumers(ctx, p.Caches(), p.State.ID); err != nil {
		return result, err
	}

	bounded, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	errs := make([]error, len(p.Config.Tiles.Purge))
	var wg sync.WaitGroup
	for i, cache := range p.Config.Tiles.Purge {
		consumer := outbox.Consumer{Queries: q, Pipeline: p.State.ID, Name: cache.Name, Deliver: deliverTo(v.client(p, cache), p)}
		wg.Go(func() { errs[i] = consumer.Drain(bounded) })
	}
	wg.Wait()

	for i, err := range errs {
		_, refused := errors.AsType[outbox.RefusalError](err)
		switch name := p.Config.Tiles.Purge[i].Name; {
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

func (r *Result) count(ctx context.Context, p *pipeline.Pipeline) error {
	consumers, err := sqlc.New(p.DB).Consumers(ctx, p.State.ID, p.Caches())
	for _, c := range consumers {
		if c.Pending == 0 {
			continue
		}
		if r.Pending == 0 || c.Wait < r.Wait {
			r.Wait = c.Wait
		}
		r.Pending += c.Pending
		if c.Failure != nil {
			r.Failures = append(r.Failures, fmt.Sprintf("purges are pending for the cache %s: %s", c.Name, *c.Failure))
		}
	}
	return err
}

func deliverTo(cache purge.Cache, p *pipeline.Pipeline) func(context.Context, outbox.Entry) (time.Duration, error) {
	return func(ctx context.Context, entry outbox.Entry) (time.Duration, error) {
		request := purge.Request{Pipeline: p.State.Name, Batch: entry.Batch, BatchKey: entry.Key, Tiles: newSet(p)}
		if entry.Tiles == nil {
			request.BatchKey = fmt.Sprintf("pruned-%s/%d", p.State.UID, entry.Batch)
			request.Tiles.AddAll()
		} else if err := request.Tiles.UnmarshalBinary(entry.Tiles); err != nil {
			return 0, err
		}
		err := cache.Purge(ctx, request)
		if later, ok := errors.AsType[*purge.RetryAfterError](err); ok {
			return later.Wait, err
		}
		return 0, err
	}
}

// client returns the client for a cache, and makes a new one when its settings change.
func (v *Invalidator) client(p *pipeline.Pipeline, c config.Cache) purge.Cache {
	v.mu.Lock()
	defer v.mu.Unlock()
	text, _ := json.Marshal(c) // plain data
	name, settings := p.State.Name+"/"+c.Name, string(text)
	if known := v.clients[name]; known.settings == settings {
		return known.Cache
	}
	made := client{Cache: purge.New(c), settings: settings}
	if v.clients == nil {
		v.clients = map[string]client{}
	}
	v.clients[name] = made
	return made.Cache
}
