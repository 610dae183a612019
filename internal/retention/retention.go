// Package retention keeps a pipeline's state, and its audit table, from growing without bound.
package retention

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	// A stage that nobody has applied in this time is given up. If its run is
	// still alive, it reads the change again.
	stageLife = time.Hour
	// A backlog, or a cache's place in the outbox, that nobody has touched in this time is given up.
	leftoverLife = 24 * time.Hour
	// A capture that no definition has adopted in this time is taken out of the source.
	strayLife = 10 * time.Minute
	// batchesAtOnce keeps each delete short.
	batchesAtOnce = 20
)

// Every is how often a pipeline that applies nothing is pruned all the same.
func Every(p *pipeline.Pipeline) time.Duration { return min(p.Config.Retention, 10*time.Minute) }

// Stages deletes the stages that are of no more use.
func Stages(ctx context.Context, p *pipeline.Pipeline) error {
	q := sqlc.New(p.DB)
	if err := q.DeleteStrandedChanges(ctx, p.State.ID); err != nil {
		return err
	}
	if err := q.VoidUselessStages(ctx, p.State.ID, stageLife); err != nil {
		return err
	}
	return q.DeleteSettledStages(ctx, p.State.ID)
}

// Prune deletes all that has outlived its use or the pipeline's retention.
func Prune(ctx context.Context, p *pipeline.Pipeline) error {
	q := sqlc.New(p.DB)
	for more := true; more; {
		err := pg.Write(ctx, p.DB, func(tx pgx.Tx) (err error) {
			more, err = pruneBatches(ctx, p, sqlc.New(tx))
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := q.PruneLeftovers(ctx, p.State.ID, leftoverLife); err != nil {
		return err
	}
	if p.State.Shed > 0 {
		if err := q.FoldShedding(ctx, p.State.ID, p.Config.Retention); err != nil {
			return err
		}
	}
	if err := pruneLayers(ctx, p); err != nil {
		return err
	}
	if err := q.DeleteStrayStageRows(ctx); err != nil {
		return err
	}
	p.RemoveStrays(ctx, strayLife)
	discardIdleRewrite(ctx, p)
	if err := Stages(ctx, p); err != nil || !p.Defined() {
		return err
	}
	if err := p.Capture.Release(ctx, p.State.Checkpoint); err != nil {
		return err
	}
	return p.History().Prune(ctx, p.DB)
}

// pruneBatches deletes a few expired batches with their versions, unless a rollback is reading those.
func pruneBatches(ctx context.Context, p *pipeline.Pipeline, q *sqlc.Queries) (more bool, err error) {
	if err := q.LockVersions(ctx, p.State.ID); err != nil {
		return false, err
	}
	if needed, err := q.RollingBack(ctx, p.State.ID); err != nil || needed {
		return false, err
	}
	expired, err := q.ExpiredBatches(ctx, p.State.ID, batchesAtOnce, p.Config.Retention)
	if err != nil {
		return false, err
	}
	if len(expired) == 0 { // the last batch keeps its record, for status to show, but not its versions
		return false, q.PruneVersions(ctx, p.State.ID, p.Config.Retention)
	}
	return true, q.PruneBatches(ctx, p.State.ID, expired[len(expired)-1])
}
