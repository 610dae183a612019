package apply

import (
	"cmp"
	"context"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// gated has the gates judge what a step has written, so that they see the layer as it
// would be, and the rows that it refuses. A hold undoes that with the transaction.
func gated(write step) step {
	return func(ctx context.Context, b *batch) error {
		if len(b.Config.Gates) == 0 {
			return write(ctx, b)
		}
		verdict, err := b.judge(ctx, write)
		if err != nil {
			return err
		}
		if holds := verdict.Holds(); len(holds) > 0 && !b.trial {
			b.review.Found = verdict.Findings
			b.waitsInQueue, err = b.q.WaitsInQueue(ctx, b.Pipeline.ID)
			return cmp.Or[error](err, &HeldError{Gates: holds})
		}
		b.review.Pass(verdict)
		return nil
	}
}

// judge writes and judges the batch, and does so again without the rows that have been rejected.
func (b *batch) judge(ctx context.Context, write step) (v gate.Verdict, err error) {
	shown := gate.Batch{
		Tx: b.tx, Target: b.Target, Pipeline: b.Pipeline, Backlog: b.backlog, Run: b.RunID,
		Following: source.IsFollowing(ctx), Rereading: b.rereading(), Trial: b.trial,
	}
	rejects, err := b.review.Open(ctx, shown)
	if err != nil {
		return v, err
	}
	// Reading a rejected row again must not raise the question again. A backfill does, and so does a retry.
	if b.rereading() && (b.backlog.Kind != sqlc.KindQueue || b.change.Slow) || b.backlog.Kind == sqlc.KindBaseline {
		if err := b.q.KeepRejectedRows(ctx, b.Pipeline.ID, gate.Rejected, b.Target.Layout.FieldNames()); err != nil {
			return v, err
		}
	}
	for {
		if rejects {
			if err := pg.ExecAll(ctx, b.tx, "SAVEPOINT unwritten"); err != nil {
				return v, err
			}
		}
		if err := write(ctx, b); err != nil {
			return v, err
		}
		if v, err = b.review.Judge(ctx, shown); err != nil || len(v.Rejections) == 0 {
			return v, err
		}
		if err := pg.ExecAll(ctx, b.tx, "ROLLBACK TO unwritten; RELEASE unwritten"); err != nil {
			return v, err
		}
		for _, r := range v.Rejections {
			if err := b.q.RejectRows(ctx, r.Reason, r.Rows); err != nil {
				return v, err
			}
		}
	}
}

// keepReview stores the gates' running totals and warnings.
func keepReview(ctx context.Context, b *batch) error {
	if len(b.Config.Gates) == 0 {
		return nil
	}
	return b.review.Save(ctx, b.q, b.Pipeline.ID, b.number)
}
