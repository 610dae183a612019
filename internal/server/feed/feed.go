// Package feed follows a layer's outbox for a server, and knows which tiles
// the latest batches have dirtied. Its place is in memory, so it writes nothing.
package feed

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/pipeline"
)

const (
	poll        = 2 * time.Second // for what the bell misses
	readTimeout = 10 * time.Second
	retryPause  = 100 * time.Millisecond
	// Sync waits this long for a read, and only briefly once one has failed.
	patience, briefPatience = 5 * time.Second, 500 * time.Millisecond
)

// The errors of a feed that has reached the database, and has no layer.
var (
	ErrUnknown = errors.New("the configuration has no such pipeline, and no rollup's layer of that name")
	ErrNotRun  = errors.New("the pipeline has not run yet; start it with `georefresh refresh`")
)

// ErrUnreachable says that the outbox cannot be read. The cause is in the log, since it can name hosts and roles.
var ErrUnreachable = errors.New("the database cannot be read just now")

// Feed follows one layer.
type Feed struct {
	name      string
	runtime   *pipeline.Runtime
	db        *pgxpool.Pool
	log       *slog.Logger
	onPublish func(name string, s *State)

	state   atomic.Pointer[State]
	failing atomic.Bool
	wanted  chan struct{}

	mu       sync.Mutex
	next     *round // has not begun
	watchers map[chan<- struct{}]struct{}

	// The rest belongs to run.
	loaded    *config.Config // that the layer was made from
	liveAfter []string
	start     *State // of a new layer, until it is published
	warned    bool
}

// A round is one read of the outbox.
type round struct {
	done  chan struct{}
	state *State
	err   error
}

// State returns what is known, without a query. It is nil while there is no layer.
func (f *Feed) State() *State { return f.state.Load() }

// Sync returns the state from a read that began after the call, so it has every
// entry that any cache has been purged of by now. All who wait share one read.
// With [ErrUnreachable] it returns the last known state, if there is one.
func (f *Feed) Sync(ctx context.Context) (*State, error) {
	f.mu.Lock()
	round := f.next
	wake(f.wanted)
	f.mu.Unlock()

	wait := patience
	if f.failing.Load() {
		wait = briefPatience
	}
	select {
	case <-round.done:
		return round.state, round.err
	case <-time.After(wait):
		f.failing.Store(true)
	case <-ctx.Done():
	}
	return f.State(), ErrUnreachable
}

// Watch sends on c, if it has room, whenever there may be something new to announce.
func (f *Feed) Watch(c chan<- struct{}) (stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers[c] = struct{}{}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.watchers, c)
	}
}

func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (f *Feed) publish(s *State) {
	f.onPublish(f.name, s)
	old := f.state.Swap(s)
	if old == s || old != nil && s != nil && old.Layer == s.Layer && old.Announced == s.Announced {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for c := range f.watchers {
		wake(c)
	}
}

func (f *Feed) run(ctx context.Context, bell *outbox.Bell) {
	var last error
	for ctx.Err() == nil {
		var rung <-chan struct{}
		before := f.State()
		if before != nil {
			rung = bell.Next(before.Layer.outbox)
		}
		round := f.begin()
		round.err = f.read(ctx, last)
		round.state, last = f.State(), round.err
		f.failing.Store(errors.Is(last, ErrUnreachable))
		close(round.done)

		if errors.Is(last, ErrUnreachable) {
			time.Sleep(retryPause)
		} else if s := round.state; s != nil && (before == nil || before.Layer != s.Layer) {
			continue // with this layer's bell
		}
		select {
		case <-rung:
		case <-f.wanted:
		case <-time.After(poll):
		case <-ctx.Done():
		}
	}
}

// begin takes the round that callers have been waiting for. Later ones wait for the next.
func (f *Feed) begin() *round {
	f.mu.Lock()
	defer f.mu.Unlock()
	select {
	case <-f.wanted:
	default:
	}
	begun := f.next
	f.next = &round{done: make(chan struct{})}
	return begun
}

// read catches up, and returns one of this package's errors. last is what it returned before.
func (f *Feed) read(ctx context.Context, last error) error {
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := f.catchUp(reading)
	if err != nil && !absent(err) && last == nil { // the pool may only hold connections that have died
		f.db.Reset()
		err = f.catchUp(reading)
	}
	switch wasDown := errors.Is(last, ErrUnreachable); {
	case absent(err):
		f.loaded, f.start = nil, nil
		f.publish(nil)
	case err != nil:
		if !wasDown && ctx.Err() == nil {
			f.log.Error("the outbox cannot be read", "error", err)
		}
		return ErrUnreachable
	case wasDown:
		f.log.Info("the outbox can be read again")
	}
	return err
}

func absent(err error) bool { return errors.Is(err, ErrUnknown) || errors.Is(err, ErrNotRun) }
