package backlog

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// gateHolds reports whether a gate holds anything in a lane, with or without a decision.
func gateHolds(ctx context.Context, p *pipeline.Pipeline, lane string) (bool, error) {
	holds, err := sqlc.New(p.DB).GateHolds(ctx, p.State.ID)
	return slices.ContainsFunc(holds, func(h sqlc.GateHoldsRow) bool { return h.Lane == lane }), err
}

// fromHeldQueue returns the queue's next change if a gate holds the queue, so that no later change passes it.
func fromHeldQueue(ctx context.Context, p *pipeline.Pipeline) (Next, error) {
	if held, err := gateHolds(ctx, p, sqlc.KindQueue); err != nil || !held {
		return Next{}, err
	}
	if next, err := fromQueue(ctx, p); err != nil || next.Change != 0 {
		return next, err
	}
	return Next{}, sqlc.New(p.DB).EndQueueHolds(ctx, p.State.ID)
}
