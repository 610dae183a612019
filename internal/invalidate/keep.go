package invalidate

import (
	"context"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	// lookEvery is for the notices that a pooler swallows.
	lookEvery    = 3 * time.Second
	firstBackoff = time.Second
	lastBackoff  = time.Minute
)

// Keep delivers each entry as soon as it has its tiles, to every cache at its own
// pace, until ctx ends. A cache that fails, even for good, is only tried less
// often: the others must not go stale for its sake.
func (v *Invalidator) Keep(ctx context.Context, p *pipeline.Pipeline) error {
	var wg sync.WaitGroup
	if deliveries := p.Deliveries(); len(deliveries) > 0 {
		if err := sqlc.New(p.DB).RegisterConsumers(ctx, p.Consumers(), p.State.ID); err != nil {
			return err
		}
		defer v.listen(p)()
		for _, d := range deliveries {
			wg.Go(func() { v.keep(ctx, p, d) })
		}
	}
	<-ctx.Done()
	wg.Wait()
	return nil
}

func (v *Invalidator) keep(ctx context.Context, p *pipeline.Pipeline, d pipeline.Delivery) {
	consumer := v.consumer(p, d)
	var backoff time.Duration
	for ctx.Err() == nil {
		news := v.bell.Next(p.State.ID)
		wait, err := consumer.Drain(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			p.Log.Warn("purges stay pending", "cache", d.Cache.Name, "error", err)
			backoff = min(max(2*backoff, firstBackoff), lastBackoff)
			wait, news = max(wait, backoff), nil
		case wait > 0:
			backoff, news = 0, nil
		default:
			backoff, wait = 0, lookEvery
		}
		select {
		case <-ctx.Done():
		case <-news:
		case <-time.After(wait):
		}
	}
}

// listen makes the bell ring for other processes' news too, until stop is called.
func (v *Invalidator) listen(p *pipeline.Pipeline) (stop func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.keepers++; v.keepers == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		var listening sync.WaitGroup
		listening.Go(func() { v.bell.Listen(ctx, p.DB.Config().ConnConfig, p.Log) })
		v.stopListening = func() { // waits, so that there are never two connections
			cancel()
			listening.Wait()
		}
	}
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.keepers--; v.keepers == 0 {
			v.stopListening()
		}
	}
}
