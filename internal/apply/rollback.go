package apply

import (
	"context"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/sqlc"
)

// rollingBack reports whether the stage is made of old versions. Such a one commits only while the pipeline is paused.
func (b *batch) rollingBack() bool { return b.backlog.Kind == sqlc.KindRollback }

// queueUndone has the next refresh read the batch's keys again, and leaves the blocked
// ones to the rollback's next round. Those are queued too, since they overtake older stages.
func queueUndone(ctx context.Context, b *batch) error {
	keys, err := b.q.UndoneKeys(ctx, gate.Rejected, b.Pipeline.ID)
	if err != nil {
		return err
	}
	if err := b.q.QueueRevisits(ctx, b.Pipeline.ID, keys, b.Config.Source.Carries()); err != nil {
		return err
	}
	return b.q.PutOffBlocked(ctx, b.backlog.ID)
}
