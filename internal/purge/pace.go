package purge

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/georefresh/georefresh/internal/config"
)

// longestPause is the most that a purge sleeps for its rate. Beyond it the outbox does the waiting.
const longestPause = 2 * time.Second

// pace keeps one client to a rate. Clients may share its bucket.
type pace struct {
	bucket *rate.Limiter
	mu     sync.Mutex
	// A client that is sent away keeps its place in the queue, or a busier one
	// could starve it: credit is paid for, and is good from the time ready.
	credit int
	ready  time.Time
}

func newPace(r config.Rate) *pace {
	return &pace{bucket: rate.NewLimiter(rate.Limit(r), int(r.In(time.Second)))}
}

// accounts holds the bucket for each limit of each CDN account.
var accounts sync.Map

// sharedPace returns a pace whose bucket is that of all caches of the same account in this process.
// Where their settings differ, the latest count.
func sharedPace(c config.Cache, limit string, r config.Rate, burst int) *pace {
	stored, _ := accounts.LoadOrStore([4]string{c.Type, c.API, c.Account, limit}, rate.NewLimiter(rate.Limit(r), burst))
	bucket := stored.(*rate.Limiter)
	bucket.SetLimit(rate.Limit(r))
	bucket.SetBurst(burst)
	return &pace{bucket: bucket}
}

// slow reports whether the pause for even one may be too long to sleep through.
func (p *pace) slow() bool { return p.bucket.Limit() < 1 }

// available returns how much could be taken without a pause.
func (p *pace) available() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.credit + max(0, int(p.bucket.Tokens()))
}

// take waits until n more are within the rate, or returns a RetryAfterError.
func (p *pace) take(ctx context.Context, n int) error {
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	switch pause := p.pay(n); {
	case pause > longestPause:
		return fmt.Errorf("the cache's rate is used up: %w", &RetryAfterError{Wait: pause, Paced: true})
	case pause > 0:
		return sleep(ctx, pause)
	}
	return nil
}

// pay returns the pause that n more call for. If that is too long, they stay as credit.
func (p *pace) pay(n int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for p.credit < n {
		part := min(n-p.credit, p.bucket.Burst())
		if paid := p.bucket.ReserveN(now, part); paid.OK() {
			p.credit, p.ready = p.credit+part, now.Add(paid.DelayFrom(now))
		}
	}
	pause := p.ready.Sub(now)
	if pause <= longestPause {
		p.credit -= n
	}
	return pause
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
