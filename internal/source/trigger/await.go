package trigger

import (
	"context"

	"github.com/georefresh/georefresh/internal/source"
)

// Await implements [source.Capture].
func (c *Capture) Await(ctx context.Context, at source.Checkpoint) error {
	return c.Poll(ctx, func() (bool, error) {
		lag, err := c.Lag(ctx, at, 1)
		return lag.Changes > 0, err
	})
}
