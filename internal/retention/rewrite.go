package retention

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rewrite"
	"github.com/georefresh/georefresh/sqlc"
)

// A rewrite that no Maintain has gone on with in this time is given up. It outlasts a weekly schedule.
const rewriteLife = 8 * 24 * time.Hour

// discardIdleRewrite also discards the copy of a partition that has been dropped, whose rows must not outlive it.
// It only logs a failure, since a later call tries again.
func discardIdleRewrite(ctx context.Context, p *pipeline.Pipeline) {
	if !p.Config.Target.Partitioned() {
		return
	}
	current, err := rewrite.Current(ctx, p.DB, p.State.ID)
	if err == nil && (current.Idle > rewriteLife || current.Partition != 0 && current.Name == "") {
		err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error { return rewrite.Discard(ctx, tx, now.ID) })
	}
	if err != nil {
		p.Log.Warn("the copy of an unfinished rewrite is still there", "error", err)
	}
}
