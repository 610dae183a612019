package apply

import (
	"context"

	"github.com/georefresh/georefresh/sqlc"
)

// keepFirstRows leaves, under append, each row that the target has as it is, whatever the source says of it now.
func keepFirstRows(ctx context.Context, b *batch) error {
	if !b.Config.Target.Appends() || b.rollingBack() || b.expiring() {
		return nil
	}
	return b.q.KeepFirstRows(ctx, b.backlog.Purpose == sqlc.KindRepair, b.Pipeline.ID, b.Config.Transform.Snap)
}
