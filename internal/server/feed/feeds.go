package feed

import (
	"context"
	"maps"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// connections are the feeds' own, so no number of renders can hold up a read.
const connections = 2

// Feeds has a feed for each layer of a configuration.
type Feeds struct {
	runtime   *pipeline.Runtime
	db        *pgxpool.Pool
	onPublish func(name string, s *State)
	bell      outbox.Bell

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	feeds map[string]*Feed
}

// Open starts the feeds. onPublish gets each new state before anybody else can
// see it, and nil when a layer is gone.
func Open(r *pipeline.Runtime, onPublish func(name string, s *State)) (*Feeds, error) {
	db, err := pg.Open(r.Config().Database, connections)
	if err != nil {
		return nil, err
	}
	f := &Feeds{runtime: r, db: db, onPublish: onPublish, feeds: map[string]*Feed{}}
	f.ctx, f.stop = context.WithCancel(context.Background())
	f.running.Go(func() { f.bell.Listen(f.ctx, db.Config().ConnConfig, r.Log) })
	for _, name := range r.Config().ServedLayers() {
		_, _ = f.Get(name) // one that has just left the file is not missed
	}
	return f, nil
}

// Get returns a layer's feed, or [ErrUnknown].
func (f *Feeds) Get(name string) (*Feed, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if feed := f.feeds[name]; feed != nil {
		return feed, nil
	}
	settings, served := f.runtime.Config().ServedLayer(name)
	if !served || f.ctx.Err() != nil {
		return nil, ErrUnknown
	}
	feed := &Feed{
		name: name, runtime: f.runtime, db: f.db, log: f.runtime.Log.With("pipeline", settings.Pipeline.Name, "layer", name), onPublish: f.onPublish,
		wanted: make(chan struct{}, 1), next: &round{done: make(chan struct{})}, watchers: map[chan<- struct{}]struct{}{},
	}
	f.feeds[name] = feed
	f.running.Go(func() { feed.run(f.ctx, &f.bell) })
	return feed, nil
}

// All returns the feeds by their names.
func (f *Feeds) All() map[string]*Feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.feeds)
}

// Close stops the feeds.
func (f *Feeds) Close() {
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.running.Wait()
	f.db.Close()
}
