package backlog

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Repair plans a whole backfill that reads only some keys, since all others are
// known to be right. So it is held, approved and finished as any other. keys
// passes them to add, a batch at a time, and deletes of them are about to go.
func Repair(ctx context.Context, p *pipeline.Pipeline, deletes int64, keys func(add func([]string) error) error) (id int64, err error) {
	backlog, err := newBacklog(ctx, p, sqlc.KindBackfill)
	if err != nil {
		return 0, err
	}
	q, plan := sqlc.New(p.DB), &planner{Pipeline: p}
	if plan.Backlog, err = store(ctx, q, backlog); err != nil {
		return 0, err
	}
	defer func() {
		if err != nil {
			_ = q.DropBacklog(ctx, plan.Backlog) // or else retention does
		}
	}()
	if err := q.SetPurpose(ctx, plan.Backlog, sqlc.KindRepair); err != nil {
		return 0, err
	}
	if err := keys(func(keys []string) error { return plan.store(ctx, source.Selection{Keys: keys}, len(keys)) }); err != nil {
		return 0, err
	}
	return plan.Backlog, q.ExpectDeletes(ctx, deletes, plan.Backlog)
}

// RepairNothing stands for a repair that has no keys. It ends the hold on an earlier one, whose cause is gone.
func RepairNothing(ctx context.Context, p *pipeline.Pipeline) error {
	return p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		return apply.ClearHold(ctx, sqlc.New(tx), sqlc.Backlog{PipelineID: now.ID, Kind: sqlc.KindBackfill, Filter: wholeLayer})
	})
}
