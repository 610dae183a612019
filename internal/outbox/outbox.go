// Package outbox is the one way out of a target: it hands the committed batches
// to each consumer in order, at least once, and keeps each consumer's place.
package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	// A lease keeps two workers from delivering the same entries at once. Nothing
	// but thrift rests on it: a consumer must bear repeats anyway.
	leaseTerm = 15 * time.Second
	leasePoll = 100 * time.Millisecond
)

// Consumer is one reader of a pipeline's outbox.
type Consumer struct {
	Queries  *sqlc.Queries
	Bell     *Bell
	Pipeline int32
	Place
	// Merges is set if Deliver takes all that is pending at once, and not each entry by itself.
	Merges bool
	// Deliver hands over entries. With an error or a wait they stay pending, and it is left alone for that long.
	Deliver func(context.Context, []Entry) (wait time.Duration, err error)
}

// Place is where a consumer stands among the others.
type Place struct {
	Name string
	// Behind names the consumers that get each entry first, at least Delay before this one.
	Behind []string
	Delay  time.Duration
}

// RefusalError is a delivery that failed. Its entries stay pending.
type RefusalError struct{ error }

func (r RefusalError) Unwrap() error { return r.error }

// Drain delivers entries until none is left that is its turn, one is refused, or
// ctx ends. If it stops because it is too early for more, it says by how much.
func (c Consumer) Drain(ctx context.Context) (wait time.Duration, err error) {
	lease := sqlc.LeaseConsumerParams{PipelineID: c.Pipeline, Name: c.Name, Lease: rand.Text(), Term: leaseTerm}
	for {
		through, wait, err := c.turn(ctx)
		if err != nil || through == 0 {
			return wait, err
		}
		switch delivered, err := c.Queries.LeaseConsumer(ctx, lease); {
		case err == nil:
			if wait, err = c.drainLeased(ctx, lease, delivered, through); err != nil || wait > 0 || c.Delay == 0 {
				return wait, err
			}
			_, wait, err = c.turn(ctx) // which sets the time for the next ones
			return wait, err
		case !errors.Is(err, pgx.ErrNoRows):
			return 0, err
		}
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-time.After(leasePoll):
		}
	}
}

// turn returns the last batch that the consumer may be given now, or 0 if there is none.
func (c Consumer) turn(ctx context.Context) (through int64, wait time.Duration, err error) {
	state, err := c.Queries.ConsumerTurn(ctx, c.Pipeline, c.Name)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return 0, 0, nil
	case err != nil:
		return 0, 0, err
	case state.Wait > 0:
		return 0, state.Wait, nil
	case len(c.Behind) == 0:
		return math.MaxInt64, 0, nil
	case state.DueBatch > state.Delivered:
		return state.DueBatch, 0, nil
	}
	through, err = c.Queries.DeliveredToAll(ctx, c.Pipeline, c.Behind)
	switch {
	case err != nil || through <= state.Delivered:
		return 0, 0, err
	case c.Delay == 0:
		return through, 0, nil
	}
	// Nobody notes when each entry was delivered. The delay runs from now, for all that has been.
	return 0, c.Delay, c.Queries.SetDue(ctx, sqlc.SetDueParams{PipelineID: c.Pipeline, Name: c.Name, Batch: through, Delay: c.Delay})
}

func (c Consumer) drainLeased(ctx context.Context, lease sqlc.LeaseConsumerParams, delivered, through int64) (wait time.Duration, err error) {
	release := sqlc.ReleaseConsumerParams{PipelineID: c.Pipeline, Name: c.Name, Lease: lease.Lease}
	stop := c.renew(ctx, lease)
	// What was delivered is noted even as time runs out.
	noting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, cancel) })()
	defer func() {
		stop()
		err = errors.Join(err, c.Queries.ReleaseConsumer(noting, release))
		cancel()
	}()

	for delivered < through {
		entries, err := c.next(ctx, delivered, through)
		if err != nil || len(entries) == 0 {
			return 0, err
		}
		if release.Wait, err = c.Deliver(ctx, entries); ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return 0, ctx.Err() // the caller's time is up, which is no fault of the consumer's
		} else if err != nil {
			release.Failure = new(secret.Scrub(err.Error()))
			return release.Wait, RefusalError{err}
		} else if release.Wait > 0 {
			return release.Wait, nil
		}
		last := entries[len(entries)-1].Batch
		moved, err := c.Queries.AdvanceConsumer(noting, sqlc.AdvanceConsumerParams{PipelineID: c.Pipeline, Name: c.Name, Delivered: delivered, Batch: last})
		if err != nil || moved == 0 {
			return 0, err
		}
		c.Bell.Ring(c.Pipeline)
		delivered = last
	}
	return 0, nil
}

// renew keeps the lease until stop is called.
func (c Consumer) renew(ctx context.Context, lease sqlc.LeaseConsumerParams) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				return
			case <-time.After(leaseTerm / 3):
				_, _ = c.Queries.LeaseConsumer(ctx, lease) // a lost lease only risks a repeat
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}
