package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// HeldError is the error of a backlog that waits for an operator's decision.
type HeldError struct {
	Deletes, Rows int64
}

func (h *HeldError) Error() string {
	return fmt.Sprintf("held: the pending change would delete %d of the layer's %d rows", h.Deletes, h.Rows)
}

// holdMassDeletes is the gate that keeps a surprise from wiping the map. It
// judges the whole backlog: by what the source foretold, or else by what this
// batch and the earlier ones add up to.
func holdMassDeletes(ctx context.Context, b *batch) error {
	if b.firstLoad || b.backlog.Kind == sqlc.KindQueue || b.backlog.Kind == sqlc.KindRollback {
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
	return ClearHold(ctx, b.q, b.backlog)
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

// ClearHold ends the hold on a backlog that is through, and uses up the decision on it.
func ClearHold(ctx context.Context, q *sqlc.Queries, backlog sqlc.Backlog) error {
	return q.ClearHold(ctx, backlog.PipelineID, backlog.Kind == sqlc.KindBackfill, backlog.Filter)
}

// placeHold records the hold, once the batch's transaction is undone, and returns
// the error that ends the run. The backlog goes, so that the next run judges afresh.
func (b *batch) placeHold(ctx context.Context, held *HeldError) error {
	err := pg.Write(ctx, b.DB, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		if err := q.LockPipeline(ctx, b.Pipeline.ID); err != nil {
			return err
		}
		// The lock was free for a moment, and another run may have dealt with this change.
		if _, err := q.TakeChange(ctx, b.change.ID); errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if err := q.VoidStage(ctx, b.stage.Number); err != nil {
			return err
		}
		if err := q.DropBacklog(ctx, b.backlog.ID); err != nil {
			return err
		}
		return q.PlaceHold(ctx, sqlc.PlaceHoldParams{
			PipelineID: b.Pipeline.ID, Backfill: b.backlog.Kind == sqlc.KindBackfill, Filter: b.backlog.Filter,
			Deletes: held.Deletes, Applied: b.backlog.Deleted, LayerRows: held.Rows,
		})
	})
	if err != nil {
		return err
	}
	return fault.Permanentf(fmt.Sprintf("run `georefresh approve %[1]s` to apply it, or `georefresh reject %[1]s` to keep the rows; "+
		"the hold also clears once the source has them again", b.Pipeline.Name), "%w", held)
}
