package apply

import (
	"bytes"
	"context"

	"github.com/georefresh/georefresh/sqlc"
)

// queueRows takes the keys that this batch has read off the queue, and puts on
// it those that must be read again once the backlog is through.
func queueRows(ctx context.Context, b *batch) error {
	if b.rollingBack() {
		return queueUndone(ctx, b)
	}
	if b.expiring() {
		return nil
	}
	// A refresh that leaves the checkpoint where it is has taken its keys from the queue.
	revisiting := b.backlog.Kind == sqlc.KindRefresh && bytes.Equal(b.change.Checkpoint, b.Pipeline.Checkpoint)
	read := sqlc.DequeueParams{PipelineID: b.Pipeline.ID, Stage: b.stage.Number, WithDeletes: revisiting}
	if revisiting || b.backlog.Kind == sqlc.KindQueue {
		read.Also = b.change.Keys // the source may spell a key otherwise by now
	}
	if err := b.q.Dequeue(ctx, read); err != nil {
		return err
	}
	return b.q.Enqueue(ctx, b.Pipeline.ID, b.stage.Number)
}
