package logical

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// linger is how long a stream keeps the slot from other workers when no step uses it.
const linger = 2 * time.Second

// keeper has a process's stream between the rounds of a following run. The server
// begins each new stream well before the slot's place, and decodes all that again.
type keeper struct {
	turn   chan struct{} // full while somebody uses the rest
	stream *stream
	used   time.Time
}

// withStream runs fn on the process's stream, which is closed if fn fails.
func (c *Capture) withStream(ctx context.Context, fn func(*stream) error) error {
	k, err := source.Keep(c.env.Clients, c.slot+" "+c.Pipeline.Source.Database, func() (*keeper, error) {
		return &keeper{turn: make(chan struct{}, 1)}, nil
	})
	if err != nil {
		return err
	}
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}

	if k.stream == nil {
		if k.stream, err = c.openStream(ctx); err != nil {
			return err
		}
	}
	if err = fn(k.stream); err != nil || !c.keepsStream(ctx, k.stream) {
		k.drop()
		return err
	}
	k.used = time.Now()
	time.AfterFunc(linger, func() { k.dropIfIdle(linger) })
	return nil
}

// keepsStream reports whether a run follows the pipeline. Once one has, the stream lasts while it is used.
func (c *Capture) keepsStream(ctx context.Context, s *stream) bool {
	if !s.kept {
		s.kept, _ = sqlc.New(c.env.State).IsFollowed(ctx, c.env.ID) // or else the next round opens another
	}
	return s.kept
}

func (k *keeper) dropIfIdle(since time.Duration) {
	k.turn <- struct{}{}
	defer func() { <-k.turn }()
	if time.Since(k.used) >= since {
		k.drop()
	}
}

func (k *keeper) drop() {
	if k.stream != nil {
		k.stream.close()
		k.stream = nil
	}
}

// Close implements [io.Closer].
func (k *keeper) Close() error {
	k.dropIfIdle(0)
	return nil
}
