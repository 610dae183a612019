package monitor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	readTimeout = 6 * time.Second
	// restFactor makes a costly read rest for so many times as long as it took.
	restFactor = 10
	// shelfLife is how long old values stand in for a read that has not come back.
	shelfLife = 5 * time.Minute
)

// reading is the latest values of one part of one pipeline.
type reading struct {
	log *slog.Logger

	mu      sync.Mutex
	values  []prometheus.Metric
	failing bool
	due     time.Time
	// done is nil unless a read is under way. That was asked for at asked.
	done  chan struct{}
	asked time.Time
}

// renew starts a read, unless one is under way or the last is recent.
func (r *reading) renew(ctx context.Context, lane chan struct{}, rest time.Duration, read func(context.Context) ([]prometheus.Metric, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done != nil || time.Now().Before(r.due) {
		return
	}
	r.done, r.asked = make(chan struct{}), time.Now()
	go func() {
		lane <- struct{}{}
		began := time.Now()
		bounded, cancel := context.WithTimeout(ctx, readTimeout)
		context.AfterFunc(bounded, func() { <-lane }) // even if the read hangs, as it can on a file system
		values, err := read(bounded)
		cancel()

		r.mu.Lock()
		defer r.mu.Unlock()
		if err != nil && !r.failing && ctx.Err() == nil {
			r.log.Warn("some metrics cannot be read", "error", err)
		}
		r.values, r.failing, r.due = values, err != nil, began.Add(max(rest, restFactor*time.Since(began)))
		close(r.done)
		r.done = nil
	}()
}

// await returns the values, after a short wait for a read that has only just been asked for.
func (r *reading) await() []prometheus.Metric {
	r.mu.Lock()
	done, waited := r.done, time.Since(r.asked)
	r.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-time.After(patience - waited):
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done != nil && time.Since(r.due) > shelfLife {
		return nil
	}
	return r.values
}
