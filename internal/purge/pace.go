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

// pace keeps one client to a rate. It is not for concurrent use, though clients may share its bucket.
type pace struct {
	bucket *rate.Limiter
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

// available returns how much could be taken without a pause.
func (p *pace) available() int { return p.credit + max(0, int(p.bucket.Tokens())) }

// take waits until n more are within the rate, or returns a RetryAfterError.
func (p *pace) take(ctx context.Context, n int) error {
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	for now := time.Now(); p.credit < n; {
		part := min(n-p.credit, p.bucket.Burst())
		if paid := p.bucket.ReserveN(now, part); paid.OK() {
			p.credit, p.ready = p.credit+part, now.Add(paid.DelayFrom(now))
		}
	}
	switch pause := time.Until(p.ready); {
	case pause > longestPause:
		return fmt.Errorf("the cache's rate is used up: %w", &RetryAfterError{Wait: pause})
	case pause > 0:
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	p.credit -= n
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
