package gate

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/sqlc"
)

// Lane returns the lane in which a backlog is held: [sqlc.KindBackfill], [sqlc.KindQueue] or [sqlc.KindRefresh].
func Lane(backlog sqlc.Backlog) string {
	if backlog.Kind == sqlc.KindBackfill || backlog.Kind == sqlc.KindQueue {
		return backlog.Kind
	}
	return sqlc.KindRefresh
}

func filterOf(backlog sqlc.Backlog) []byte {
	if backlog.Kind == sqlc.KindBackfill {
		return backlog.Filter
	}
	return []byte("{}")
}

func holdsOn(ctx context.Context, q *sqlc.Queries, pipeline int32, backlog sqlc.Backlog) ([]sqlc.GateHold, error) {
	return q.GateHoldsOn(ctx, pipeline, Lane(backlog), filterOf(backlog))
}

// Waiting returns what is held of a backlog and has no decision yet, and the cause that it was placed with.
func Waiting(ctx context.Context, q *sqlc.Queries, backlog sqlc.Backlog) (waiting []Objection, cause string, err error) {
	holds, err := holdsOn(ctx, q, backlog.PipelineID, backlog)
	for _, h := range holds {
		if h.Decision == nil {
			waiting, cause = append(waiting, Objection{h.Gate, h.Type, h.Reason}), h.Cause
		}
	}
	return waiting, cause, err
}

// Include adds what another review has found in some of the same batches.
func (r *Review) Include(other *Review) { r.Found = r.Found.with(other.Found, true) }

// Hold puts what the review has found in the place of a backlog's undecided holds.
// The caller holds the pipeline's lock, and has read p under it.
func (r *Review) Hold(ctx context.Context, q *sqlc.Queries, p sqlc.Pipeline, backlog sqlc.Backlog, cause string) error {
	hold := sqlc.PlaceGateHoldParams{PipelineID: p.ID, Lane: Lane(backlog), Filter: filterOf(backlog), Cause: cause}
	holds, err := holdsOn(ctx, q, p.ID, backlog)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(holds, func(h sqlc.GateHold) bool { return h.Decision == nil }); i >= 0 {
		hold.HeldAt = holds[i].HeldAt
	} else if hold.HeldAt, err = q.Clock(ctx); err != nil {
		return err
	}
	if err := q.DropOpenGateHolds(ctx, p.ID, hold.Lane, hold.Filter); err != nil {
		return err
	}
	for _, f := range r.Found {
		if !f.failed || !f.holds {
			continue
		}
		slices.Sort(f.marks)
		hold.Gate, hold.Type, hold.Reason, hold.Amount = f.gate, f.kind, f.objection().Reason, nil
		if hold.Marks = append([]int64{}, f.marks...); f.amount != nil {
			hold.Amount = new(f.amount.RatString())
		}
		if err := q.PlaceGateHold(ctx, hold); err != nil {
			return err
		}
	}
	// The next try must start from the same sums, and need not scan for them again.
	if r.span == nil || r.memory.AsOf != stampOf(p) {
		return nil
	}
	return q.SetGateMemory(ctx, p.ID, r.before())
}

// Release ends the holds on a backlog that is through, and uses up the decisions on it.
func Release(ctx context.Context, q *sqlc.Queries, backlog sqlc.Backlog) error {
	if backlog.Kind == sqlc.KindQueue {
		return q.EndQueueHolds(ctx, backlog.PipelineID)
	}
	return q.EndGateHolds(ctx, backlog.PipelineID, Lane(backlog), filterOf(backlog))
}
