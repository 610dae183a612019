package invalidate

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/pipeline"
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
	ctx, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	kept := map[int32]bool{}
	for ctx.Err() == nil { // a rollup's layer may be set up meanwhile
		layers, err := p.Layers(ctx)
		if err != nil {
			return err
		}
		turns, err := turnsOf(ctx, slices.DeleteFunc(layers, func(l *layer.Layer) bool { return kept[l.State.ID] }))
		if err != nil {
			return err
		}
		for _, t := range turns {
			kept[t.layer.State.ID] = true
			wg.Go(func() {
				defer v.listen(p)()
				v.keep(ctx, t)
			})
		}
		select {
		case <-ctx.Done():
		case <-time.After(lookEvery):
		}
	}
	return nil
}

func (v *Invalidator) keep(ctx context.Context, t turn) {
	consumer := v.consumer(t.layer, t.Delivery)
	var backoff time.Duration
	for ctx.Err() == nil {
		news := v.bell.Next(consumer.Pipeline)
		wait, err := consumer.Drain(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			t.layer.Log.Warn("purges stay pending", "cache", t.label(), "error", err)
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
