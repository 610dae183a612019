package check

import (
	"context"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// partitions says which partitions are about to go, so that a slip in `keep` shows before it costs rows.
func (c *pipelineChecker) partitions(ctx context.Context, p *pipeline.Pipeline) error {
	if !p.Target.Partitioned() {
		return nil
	}
	now, err := sqlc.New(p.DB).Clock(ctx)
	if err != nil {
		return err
	}
	outlived, err := p.Target.Outlived(ctx, p.DB, now)
	if len(outlived) > 0 {
		c.notef(Change, "target.partition.keep drops %d of the target's partitions for good, from %s to %s",
			len(outlived), outlived[0].Table, outlived[len(outlived)-1].Table)
	}
	return err
}
