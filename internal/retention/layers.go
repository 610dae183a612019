package retention

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// layerBatchesAtOnce is high, since a rollup's batches have no versions.
const layerBatchesAtOnce = 500

// pruneLayers holds the outboxes of the pipeline's rollups to its retention.
func pruneLayers(ctx context.Context, p *pipeline.Pipeline) error {
	rollups, err := layer.Rollups(ctx, p.Layer(), p.Config)
	if err != nil {
		return err
	}
	for _, l := range rollups {
		if err := pruneLayer(ctx, l, p.Config.Retention); err != nil {
			return err
		}
	}
	return nil
}

func pruneLayer(ctx context.Context, l *layer.Layer, retention time.Duration) error {
	q := sqlc.New(l.DB)
	for {
		expired, err := q.ExpiredBatches(ctx, l.State.ID, layerBatchesAtOnce, retention)
		if err != nil {
			return err
		} else if len(expired) == 0 {
			break
		}
		if err := q.PruneBatches(ctx, l.State.ID, expired[len(expired)-1]); err != nil {
			return err
		}
	}
	if err := q.PruneLeftovers(ctx, l.State.ID, leftoverLife); err != nil || l.Table != nil {
		return err
	}
	return q.ForgetLayer(ctx, l.State.ID, l.Consumers())
}
