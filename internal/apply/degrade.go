package apply

import (
	"context"

	"github.com/georefresh/georefresh/sqlc"
)

// landUnsnapped has the rows written now that would wait to be snapped. Only a stage that was made under pressure has their shapes.
func landUnsnapped(ctx context.Context, b *batch) (err error) {
	if b.unsnapped = 0; b.Config.MayLandUnsnapped() && b.Pipeline.Pressure != "" && b.backlog.Kind == sqlc.KindRefresh {
		b.unsnapped, err = b.q.LandUnsnapped(ctx, b.Config.Transform.Snap)
	}
	return err
}

// markUnsnapped queues them for the slow path all the same. So the mark commits with the row, and goes with the next read of its key.
func markUnsnapped(ctx context.Context, b *batch) error {
	if b.unsnapped == 0 {
		return nil
	}
	return b.q.MarkUnsnapped(ctx, b.Pipeline.ID, b.stage.Number)
}
