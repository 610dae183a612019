package outbox

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
)

const (
	relistenAfter = time.Second
	// A connection that has been silent for this long is pinged, since a network may drop it without a word.
	pingAfter = 15 * time.Second
	// pooledRings is the time between rings where no notice can come.
	pooledRings = 250 * time.Millisecond
)

// Bell rings when a pipeline's outbox has a new entry to read, or a consumer has
// moved on. It only saves waiting: a notice can be lost, so whoever
// waits for it also looks now and then. Its zero value is ready for use.
type Bell struct {
	mu   sync.Mutex
	next map[int32]chan struct{}
}

// Next returns a channel that the next ring closes. Call it before reading the outbox.
func (b *Bell) Next(pipeline int32) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = map[int32]chan struct{}{}
	}
	if b.next[pipeline] == nil {
		b.next[pipeline] = make(chan struct{})
	}
	return b.next[pipeline]
}

// Ring wakes all in this process who wait for a pipeline.
func (b *Bell) Ring(pipeline int32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if next := b.next[pipeline]; next != nil {
		close(next)
		delete(b.next, pipeline)
	}
}

func (b *Bell) ringAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, next := range b.next {
		close(next)
	}
	clear(b.next)
}

// Listen rings for the notices of all processes, on a connection of its own, until ctx ends.
func (b *Bell) Listen(ctx context.Context, database *pgx.ConnConfig, log *slog.Logger) {
	for ctx.Err() == nil {
		err := b.listen(ctx, database)
		log.Debug("not listening to the outbox", "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(relistenAfter):
		}
	}
}

func (b *Bell) listen(ctx context.Context, database *pgx.ConnConfig) error {
	// Ending a wait needs no cancel request, which the pools' connections would send.
	plain, err := pgx.ParseConfig(database.ConnString())
	if err != nil {
		return err
	}
	database = database.Copy()
	database.BuildContextWatcherHandler = plain.BuildContextWatcherHandler

	conn, err := pgx.ConnectConfig(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if pooled, err := pg.Pooled(ctx, conn); err != nil {
		return err
	} else if pooled { // LISTEN would stay with the session, and send the notices to the pooler's other clients
		_ = conn.Close(ctx)
		return b.keepRinging(ctx)
	}
	if _, err := conn.Exec(ctx, "LISTEN georefresh_outbox"); err != nil {
		return err
	}
	b.ringAll() // for what came while nobody listened
	for err == nil {
		err = b.await(ctx, conn)
	}
	return err
}

func (b *Bell) keepRinging(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pooledRings):
			b.ringAll()
		}
	}
}

func (b *Bell) await(ctx context.Context, conn *pgx.Conn) error {
	waiting, cancel := context.WithTimeout(ctx, pingAfter)
	defer cancel()
	notice, err := conn.WaitForNotification(waiting)
	if err == nil {
		if pipeline, err := strconv.ParseInt(notice.Payload, 10, 32); err == nil {
			b.Ring(int32(pipeline))
		}
		return nil
	} else if ctx.Err() != nil || waiting.Err() == nil {
		return err
	}
	pinging, cancel := context.WithTimeout(ctx, pingAfter)
	defer cancel()
	return conn.Ping(pinging)
}
