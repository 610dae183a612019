//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/georefresh/georefresh/internal/devstack"
)

// fault does its harm, and returns once it has undone what would not pass by itself.
type fault struct {
	name string
	// weight is how many of it a deck has.
	weight int
	inject func(*world, *rand.Rand) error
}

var faults = []fault{
	{"worker: kill -9", 4, signalWorker(syscall.SIGKILL)},
	{"worker: SIGTERM", 1, signalWorker(syscall.SIGTERM)},
	{"worker: SIGSTOP, briefly", 2, freezeWorker(time.Second, 5*time.Second)},
	// A step times out after 10 s without a heartbeat, and PostgreSQL ends its transaction after 20 s.
	{"worker: SIGSTOP, until its steps time out", 2, freezeWorker(12*time.Second, 30*time.Second)},
	{"serve: kill -9", 1, killPushServer},
	{"target's PostgreSQL: fast restart", 1, restart(theTarget, (*devstack.Stack).Stop)},
	{"target's PostgreSQL: immediate restart", 1, restart(theTarget, (*devstack.Stack).Crash)},
	{"source's PostgreSQL: fast restart", 1, restart(theSource, (*devstack.Stack).Stop)},
	{"source's PostgreSQL: immediate restart", 1, restart(theSource, (*devstack.Stack).Crash)},
	{"Temporal: kill -9 and restart", 1, restart(func(w *world) *server { return w.temporal }, (*devstack.Stack).Crash)},
	{"Temporal: database wiped", 1, wipeTemporal},
	{"connections cut: target", 3, cut(func(_ *world, p *program) *cuttable { return p.target.cuttable })},
	{"connections cut: source", 1, cut(func(_ *world, p *program) *cuttable { return p.source.cuttable })},
	{"connections cut: Temporal", 1, cut(func(_ *world, p *program) *cuttable { return p.temporal.cuttable })},
	{"connections cut: Kafka", 1, cut(func(w *world, _ *program) *cuttable { return w.broker })},
	{"cache: 500", 2, refusePurges(http.StatusInternalServerError)},
	{"cache: 429", 2, refusePurges(http.StatusTooManyRequests)},
}

func theTarget(w *world) *server { return w.target }
func theSource(w *world) *server { return w.source }

// deal returns n faults. Each kind comes once before any comes again, and then by its weight.
func deal(random *rand.Rand, n int) []fault {
	var dealt []fault
	for deck := slices.Clone(faults); len(dealt) < n; {
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		dealt, deck = append(dealt, deck...), nil
		for _, f := range faults {
			deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
		}
	}
	return dealt[:n]
}

// injectFaults spreads the plan's faults over its length, and returns once all are over. They overlap.
func (w *world) injectFaults(ctx context.Context, random *rand.Rand) {
	var active sync.WaitGroup
	defer active.Wait()
	began, gap := time.Now(), w.length/time.Duration(w.faults)
	defer func() { sleep(ctx, time.Until(began.Add(w.length))) }()
	for i, f := range deal(random, w.faults) {
		if sleep(ctx, time.Until(began.Add(time.Duration(i)*gap+between(random, 0, gap)))); ctx.Err() != nil {
			return
		}
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		active.Go(func() {
			w.note("%d begins: %s", i+1, f.name)
			if err := f.inject(w, own); err != nil {
				w.fail(fmt.Errorf("%s: %w", f.name, err))
				return
			}
			w.note("%d is over", i+1)
			w.tally.add(f.name)
		})
	}
}

// The tables that mark the transactions of Detect, Transform, Apply and the taking of records.
var aims = []string{"georefresh.change", "georefresh.stage_row", "georefresh_delta", "georefresh_delta", "georefresh.inbox_row"}

// strike does something to a program in the middle of a transaction, or after a while if it has none.
func (w *world) strike(p *program, table string, random *rand.Rand, blow func()) {
	t := &trap{table: table, moment: moment(random.IntN(int(moments))), spring: blow, sprung: make(chan struct{})}
	p.target.trap.Store(t)
	select {
	case <-t.sprung:
	case <-time.After(w.ambush):
	}
	if p.target.trap.CompareAndSwap(t, nil) {
		blow()
		w.note("%s was struck at no particular moment", p.name)
		return
	}
	<-t.sprung
	w.note("%s was struck at moment %d of a transaction on %s", p.name, t.moment, table)
	w.tally.add(aimed)
}

// strikeWorker chooses a worker that no other fault has, if there is one, and keeps it until release is called.
func (w *world) strikeWorker(random *rand.Rand, blow func(*program)) (p *program, release func()) {
	first, table := random.IntN(len(w.workers)), aims[random.IntN(len(aims))]
	for i := first; ; i++ {
		if p = w.workers[i%len(w.workers)]; p.busy.TryLock() {
			if p.signal(0) || w.ctx.Err() != nil {
				break
			}
			p.busy.Unlock()
		}
		time.Sleep(50 * time.Millisecond)
	}
	w.strike(p, table, random, func() { blow(p) })
	return p, p.busy.Unlock
}

func signalWorker(signal syscall.Signal) func(*world, *rand.Rand) error {
	return func(w *world, random *rand.Rand) error {
		_, release := w.strikeWorker(random, func(p *program) { p.signal(signal) })
		release()
		return nil
	}
}

func freezeWorker(least, most time.Duration) func(*world, *rand.Rand) error {
	return func(w *world, random *rand.Rand) error {
		p, release := w.strikeWorker(random, func(p *program) { p.signal(syscall.SIGSTOP) })
		defer release()
		sleep(w.ctx, w.lasting(random, least, most))
		p.signal(syscall.SIGCONT)
		return nil
	}
}

func cut(of func(*world, *program) *cuttable) func(*world, *rand.Rand) error {
	return func(w *world, random *rand.Rand) error {
		_, release := w.strikeWorker(random, func(p *program) { of(w, p).cut() })
		release()
		return nil
	}
}

func killPushServer(w *world, random *rand.Rand) error {
	w.pushServer.busy.Lock()
	defer w.pushServer.busy.Unlock()
	w.strike(w.pushServer, "georefresh.push_request", random, func() {
		w.served.url.Store(nil) // the port is free for any program now
		w.pushServer.signal(syscall.SIGKILL)
	})
	return nil
}

func restart(which func(*world) *server, how func(*devstack.Stack) error) func(*world, *rand.Rand) error {
	return func(w *world, random *rand.Rand) error {
		s := which(w)
		s.busy.Lock()
		defer s.busy.Unlock()
		if err := s.stop(how); err != nil {
			return err
		}
		sleep(w.ctx, w.lasting(random, 0, 3*time.Second))
		return s.startAgain(w.ctx)
	}
}

// wipeTemporal loses every workflow and schedule, and then does what an operator would.
func wipeTemporal(w *world, _ *rand.Rand) error {
	wipe := func() error {
		s := w.temporal
		s.busy.Lock()
		defer s.busy.Unlock()
		return errors.Join(s.stop((*devstack.Stack).Crash), os.RemoveAll(s.options.Dir), s.startAgain(w.ctx), w.configure())
	}
	if err := wipe(); err != nil {
		return err
	}
	return w.applySchedules()
}

func refusePurges(status int64) func(*world, *rand.Rand) error {
	return func(w *world, random *rand.Rand) error {
		w.cache.busy.Lock()
		defer w.cache.busy.Unlock()
		before := w.cache.refused.Load()
		w.cache.status.Store(status)
		defer w.cache.status.Store(0)
		for w.cache.refused.Load() == before && w.ctx.Err() == nil { // it counts only once a worker has met it
			sleep(w.ctx, 100*time.Millisecond)
		}
		sleep(w.ctx, w.lasting(random, time.Second, 10*time.Second))
		return nil
	}
}

// lasting returns how long a fault lasts.
func (w *world) lasting(random *rand.Rand, least, most time.Duration) time.Duration {
	if w.brief {
		return least
	}
	return between(random, least, most)
}
