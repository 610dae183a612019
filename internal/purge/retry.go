package purge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/georefresh/georefresh/internal/fault"
)

// Retries here only ride out a blip. The outbox keeps the purge and tries again
// later, and meanwhile a refresh should not wait on a cache that is down.
const (
	maxRetries   = 3
	firstBackoff = 100 * time.Millisecond
	// No retry starts later than this after the first attempt did,
	retryWindow = 1500 * time.Millisecond
	// or than this, when the cache has said how long to wait.
	retryAfterWindow = 5 * time.Second
	// maxRetryAfter keeps one absurd answer from stopping purges for good.
	maxRetryAfter = 24 * time.Hour
)

// RetryAfterError is a passing fault: the cache or its rate calls for a longer
// pause than Purge makes. The caller should not try again before Wait is over.
type RetryAfterError struct {
	Wait time.Duration
	// Paced is set if it is only the rate, and nothing has gone wrong.
	Paced bool
}

func (e *RetryAfterError) Error() string {
	return fmt.Sprintf("asked to retry after %s", e.Wait.Round(time.Second))
}

// retryPolicy follows the attempts at one request.
type retryPolicy struct {
	host     string
	judge    func(*http.Response) error
	start    time.Time
	attempts int
	outcome  error         // of the latest attempt
	wait     time.Duration // before the next
}

func (p *retryPolicy) check(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if err != nil {
		p.outcome = transportFault(p.host, err)
	} else {
		p.outcome = p.judge(resp)
	}
	if p.outcome == nil || fault.IsPermanent(p.outcome) || ctx.Err() != nil {
		return false, p.outcome
	}
	window := retryWindow
	p.wait = firstBackoff << p.attempts
	p.attempts++
	if asked, ok := errors.AsType[*RetryAfterError](p.outcome); ok {
		window, p.wait = retryAfterWindow, asked.Wait
	}
	next := time.Now().Add(p.wait)
	if deadline, ok := ctx.Deadline(); ok && !next.Before(deadline) {
		return false, nil
	}
	return next.Sub(p.start) <= window, nil
}

func (p *retryPolicy) backoff(_, _ time.Duration, _ int, _ *http.Response) time.Duration {
	return p.wait
}

// retryAfter returns the wait that a response asks for, if that is positive.
func retryAfter(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second, seconds > 0
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	// The date is by the cache's clock, which may differ from ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(until.Sub(now), maxRetryAfter), until.After(now)
}
