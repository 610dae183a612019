package apply

import (
	"context"

	"github.com/georefresh/georefresh/sqlc"
)

// queueRows takes the keys that this batch has read off the queue, and puts on
// it those that must be read again once the backlog is through.
func queueRows(ctx context.Context, b *batch) error {
	var asked []string // the source may spell a key otherwise by now
	if b.backlog.Kind == sqlc.KindQueue {
		asked = b.change.Keys
	}
	if err := b.q.Dequeue(ctx, b.Pipeline.ID, b.stage.Number, asked); err != nil {
		return err
	}
	return b.q.Enqueue(ctx, b.Pipeline.ID, b.stage.Number)
}
