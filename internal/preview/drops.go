package preview

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/sqlc"
)

// warnOfDrops names the partitions that the refresh would begin by dropping. Their rows are in none of the counts.
func (w *walk) warnOfDrops(ctx context.Context) error {
	if !w.Target.Partitioned() {
		return nil
	}
	now, err := sqlc.New(w.DB).Clock(ctx)
	if err != nil {
		return err
	}
	outlived, err := w.Target.Outlived(ctx, w.DB, now)
	if len(outlived) > 0 {
		w.result.Warnings = append(w.result.Warnings, fmt.Sprintf("target.partition.keep would drop %d of the target's partitions for good, from %s to %s",
			len(outlived), outlived[0].Table, outlived[len(outlived)-1].Table))
	}
	return err
}
