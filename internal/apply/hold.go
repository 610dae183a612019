package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/sqlc"
)

// MassDelete words the hold on a mass delete as a gate's. part is [HeldError.Part].
func MassDelete(deletes, rows int64, part *string) gate.Objection {
	reason := fmt.Sprintf("the pending change would delete %d of the layer's %d rows", deletes, rows)
	if part != nil {
		reason = fmt.Sprintf("the file would delete %d of the %d rows in the parts that it shrinks, such as %.80q", deletes, rows, *part)
	}
	return gate.Objection{Gate: "hold", Type: "mass_delete", Reason: reason}
}

// holdMassDeletes is the gate that keeps a surprise from wiping the map. It
// judges the whole backlog: by what the source foretold, or else by what this
// batch and the earlier ones add up to.
func holdMassDeletes(ctx context.Context, b *batch) error {
	if b.firstLoad || b.backlog.Kind == sqlc.KindQueue || b.rollingBack() || b.expiring() {
		return nil
	}
	deletes, err := b.countDeletes(ctx)
	if err != nil {
		return err
	}
	if err := b.q.TouchBacklog(ctx, deletes, b.backlog.ID); err != nil {
		return err
	}
	if rowsAreBack, err := b.judgeDeletes(ctx, deletes); err != nil || !rowsAreBack {
		return err
	}
	return clearMassDelete(ctx, b.q, b.backlog)
}

func (b *batch) countDeletes(ctx context.Context) (int64, error) {
	// Reading a rejected delete again must not carry it out. Only a backfill asks anew.
	if b.rereading() || b.backlog.Kind == sqlc.KindBaseline {
		if err := b.q.KeepRejected(ctx, b.Pipeline.ID); err != nil {
			return 0, err
		}
	}
	return b.q.CountDeletes(ctx)
}

// judgeDeletes returns a [*HeldError], or lets the batch's deletes pass, or marks
// them as rejected. It writes only the delta.
func (b *batch) judgeDeletes(ctx context.Context, deletes int64) (rowsAreBack bool, err error) {
	held := &HeldError{Deletes: max(b.backlog.ExpectedDeletes, b.backlog.Deleted+deletes), Rows: b.backlog.LayerRows}
	if err := b.weighParts(ctx, deletes, held); err != nil {
		return false, err
	}
	needsWord := b.Config.Hold.Exceeds(held.Deletes, held.Rows)
	if !needsWord && deletes > 0 && b.backlog.Kind == sqlc.KindBackfill {
		if needsWord, err = b.q.DeletesRejected(ctx, b.Pipeline.ID); err != nil {
			return false, err
		}
	}

	hold, err := b.q.HoldOf(ctx, b.Pipeline.ID, b.backlog.Kind == sqlc.KindBackfill)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return false, err
	}
	switch {
	case hold.Decision == nil || !bytes.Equal(hold.Filter, b.backlog.Filter):
		if needsWord {
			return false, held
		}
		return hold.PipelineID != 0 && hold.Decision == nil, nil
	case *hold.Decision == sqlc.Approve:
		// An approval covers the deletes that were shown. Any more are a change of their own.
		if b.Config.Hold.Exceeds(held.Deletes-hold.Deletes, held.Rows-hold.Deletes) {
			return false, held
		}
	case needsWord:
		return false, b.q.RejectDeletes(ctx, fmt.Sprintf("the delete was rejected, as one of %d in a layer of %d rows", held.Deletes, held.Rows))
	}
	return false, nil
}

func clearMassDelete(ctx context.Context, q *sqlc.Queries, backlog sqlc.Backlog) error {
	return q.ClearHold(ctx, backlog.PipelineID, backlog.Kind == sqlc.KindBackfill, backlog.Filter)
}

// leaveDeletes takes out of a queue's batch the rows that have turned inactive while they waited.
// They are left to the capture, so that they come before the hold with all the other deletes.
func leaveDeletes(ctx context.Context, b *batch) error {
	if b.backlog.Kind != sqlc.KindQueue {
		return nil
	}
	return b.q.LeaveDeletes(ctx, b.Pipeline.ID)
}
