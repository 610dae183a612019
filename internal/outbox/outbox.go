// Package outbox is the one way out of a target: it hands the committed batches
// to each consumer in order, at least once, and keeps each consumer's place.
package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

const (
	// A lease keeps two workers from delivering the same entries at once. Nothing
	// but thrift rests on it: a consumer must bear repeats anyway.
	leaseTerm = 15 * time.Second
	leasePoll = 100 * time.Millisecond
)

// Entry is a batch that has dirtied tiles.
type Entry struct {
	Batch int64
	Key   string
	// Tiles is nil for an entry that stands in for all those that retention has
	// removed before the consumer got them. It dirties the whole layer.
	Tiles []byte
}

// Consumer is one reader of a pipeline's outbox.
type Consumer struct {
	Queries  *sqlc.Queries
	Pipeline int32
	Name     string
	// Deliver hands over one entry. If it fails, it may ask to be left alone for a while.
	Deliver func(context.Context, Entry) (wait time.Duration, err error)
}

// RefusalError is a delivery that failed. The entry stays pending.
type RefusalError struct{ error }

func (r RefusalError) Unwrap() error { return r.error }

// Drain delivers entries until none is left, one is refused, the consumer wants
// to be left alone, or ctx ends.
func (c Consumer) Drain(ctx context.Context) error {
	lease := sqlc.LeaseConsumerParams{PipelineID: c.Pipeline, Name: c.Name, Lease: rand.Text(), Term: leaseTerm}
	for {
		states, err := c.Queries.Consumers(ctx, c.Pipeline, []string{c.Name})
		if err != nil || len(states) == 0 || states[0].Pending == 0 || states[0].Wait > 0 {
			return err
		}
		if delivered, err := c.Queries.LeaseConsumer(ctx, lease); err == nil {
			return c.drainLeased(ctx, lease, delivered)
		} else if !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(leasePoll):
		}
	}
}

func (c Consumer) drainLeased(ctx context.Context, lease sqlc.LeaseConsumerParams, delivered int64) (err error) {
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

	for {
		next, err := c.Queries.NextEntry(ctx, delivered, c.Pipeline)
		if err != nil {
			return err
		}
		entry := Entry{Batch: next.Batch, Key: next.Key, Tiles: next.Tiles}
		if delivered < next.OutboxPruned {
			entry = Entry{Batch: next.OutboxPruned}
		} else if next.Tiles == nil { // there is none, or its tiles are yet to be worked out
			return nil
		}
		if release.Wait, err = c.Deliver(ctx, entry); err != nil {
			release.Failure = new(err.Error())
			return RefusalError{err}
		}
		if err := c.Queries.AdvanceConsumer(noting, entry.Batch, c.Pipeline, c.Name); err != nil {
			return err
		}
		delivered = entry.Batch
	}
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
