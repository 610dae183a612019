package invalidate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/purge"
	"github.com/georefresh/georefresh/sqlc"
)

// consumer returns the reader of the outbox for one turn of a cache.
func (v *Invalidator) consumer(l *layer.Layer, d layer.Delivery) outbox.Consumer {
	c := outbox.Consumer{Queries: sqlc.New(l.DB), Bell: &v.bell, Pipeline: l.State.ID, Place: d.Place, Merges: !d.Cache.TakesEachBatch()}
	cache := v.client(l, d.Cache)
	c.Deliver = func(ctx context.Context, entries []outbox.Entry) (wait time.Duration, err error) {
		last := entries[len(entries)-1]
		request := purge.Request{Pipeline: l.Name, Batch: last.Batch, BatchKey: last.Key, Again: d.Again}
		if last.Tiles == nil {
			request.BatchKey = fmt.Sprintf("pruned-%s/%d", l.State.UID, last.Batch)
		}
		if request.Tiles, err = outbox.Dirty(l.Tiles.Grid(), entries...); err != nil {
			return 0, err
		}
		began := time.Now()
		err = cache.Purge(ctx, request)
		if later, ok := errors.AsType[*purge.RetryAfterError](err); ok && later.Paced {
			return later.Wait, nil
		} else if ok {
			wait = later.Wait
		}
		if err == nil || ctx.Err() == nil {
			l.Metrics.Step("Purge", began)
			l.Metrics.Purge(l.Label(d.Cache.Name), err)
		}
		return wait, err
	}
	return c
}

type client struct {
	purge.Cache
	settings string
}

// client returns the client for a cache, and makes a new one when its settings change.
func (v *Invalidator) client(l *layer.Layer, c config.Cache) purge.Cache {
	v.mu.Lock()
	defer v.mu.Unlock()
	text, _ := json.Marshal(c) // plain data
	name, settings := l.State.Name+"/"+c.Name, string(text)
	if known := v.clients[name]; known.settings == settings {
		return known.Cache
	}
	if v.clients == nil {
		v.clients = map[string]client{}
	}
	v.clients[name] = client{Cache: purge.New(c), settings: settings}
	return v.clients[name].Cache
}
