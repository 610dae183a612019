package kafka

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// Lag counts offsets, which markers and compacted messages take up too, and
// fetches one batch of each partition that is behind, for the age.
func (o *Origin) Lag(ctx context.Context, stored inbox.Position) (lag source.Lag, err error) {
	t, at, err := o.resume(ctx, stored, false)
	if err != nil {
		return lag, err
	}
	lanes, err := t.open(ctx, at, 0)
	for _, l := range lanes {
		lag.Changes += l.end - l.cursor.Next
		if written := l.queue[0].Timestamp; written.Unix() > 0 { // a producer may give none
			lag.Age = max(lag.Age, time.Since(written))
		}
	}
	return lag, err
}
