package console

import (
	"context"
	"sync"
	"time"
)

const (
	// freshFor is how long an answer serves every console that asks.
	freshFor    = time.Second
	readTimeout = 20 * time.Second
)

// shared is a value that is read when it is asked for, but no more often for
// many consoles than for one. A failure is shared as well.
type shared[T any] struct {
	mu     sync.Mutex
	readAt time.Time
	value  T
	err    error
}

// get calls read one at a time, with the value that it last returned.
func (s *shared[T]) get(ctx context.Context, read func(ctx context.Context, last T) (T, error)) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.readAt) >= freshFor {
		// Others wait for this read, so it outlives the request that began it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		s.value, s.err = read(ctx, s.value)
		s.readAt = time.Now()
	}
	return s.value, s.err
}
