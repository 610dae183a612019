package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// HeldError is the error of a backlog that waits for an operator's decision.
type HeldError struct {
	// Deletes and Rows are set for a mass delete.
	Deletes, Rows int64
	// Part is set where they are of the parts that shrink, and is the first of those.
	Part  *string
	Gates []gate.Objection
}

func (h *HeldError) Error() string {
	var reasons []string
	if h.Deletes > 0 {
		reasons = append(reasons, MassDelete(h.Deletes, h.Rows, h.Part).Reason)
	}
	for _, o := range h.Gates {
		reasons = append(reasons, o.String())
	}
	return "held: " + strings.Join(reasons, "; ")
}

// ClearHold ends the holds on a backlog that is through, and uses up the decisions on it.
func ClearHold(ctx context.Context, q *sqlc.Queries, backlog sqlc.Backlog) error {
	if err := clearMassDelete(ctx, q, backlog); err != nil {
		return err
	}
	return gate.Release(ctx, q, backlog)
}

// placeHold records the hold, once the batch's transaction is undone, and returns
// the error that ends the run. The backlog goes, so that the next run judges afresh.
func (b *batch) placeHold(ctx context.Context, held *HeldError) error {
	cause, survey := held.Error(), false
	err := b.locked(ctx, func(q *sqlc.Queries, now sqlc.Pipeline) error {
		// The lock was free for a moment, and another run may have dealt with this change.
		switch _, err := q.TakeChange(ctx, b.change.ID); {
		case errors.Is(err, pgx.ErrNoRows) && len(b.Config.Gates) > 0:
			return ErrLost // whoever has placed the hold knows more of it
		case errors.Is(err, pgx.ErrNoRows):
			return nil
		case err != nil:
			return err
		}
		left, err := q.RowsLeft(ctx, b.backlog.ID)
		if err != nil {
			return err
		}
		if err := b.setAside(ctx, q, held); err != nil {
			return err
		}
		// One decision should settle the whole change, so the gates must have seen all of it.
		survey = len(b.Config.Gates) > 0 && b.Survey != nil && (held.Deletes > 0 || b.change.More || left > 0 || b.waitsInQueue)
		waiting, surveyedFor, err := gate.Waiting(ctx, q, b.backlog)
		if err != nil || survey && surveyedFor == cause {
			held.Gates, survey = waiting, false
			return err
		}
		return b.review.Hold(ctx, q, now, b.backlog, "")
	})
	if err == nil && survey {
		err = b.widenHold(ctx, held, cause)
	}
	if err != nil {
		return err
	}
	remedy := "run `georefresh approve %[1]s` to apply it, or `georefresh reject %[1]s` to keep the rows; the hold also clears once the source has them again"
	if len(held.Gates) > 0 {
		remedy = "run `georefresh approve %[1]s` to apply it, or `georefresh reject %[1]s` to make dead letters of the rows at fault; " +
			"the hold also clears once the source is mended"
	}
	return fault.Permanentf(fmt.Sprintf(remedy, b.Pipeline.Name), "%w", held)
}

// setAside drops the stage and its backlog, and notes whether they were a mass delete.
func (b *batch) setAside(ctx context.Context, q *sqlc.Queries, held *HeldError) error {
	if err := q.VoidStage(ctx, b.stage.Number); err != nil {
		return err
	}
	if err := q.DropBacklog(ctx, b.backlog.ID); err != nil || b.backlog.Kind == sqlc.KindQueue {
		return err
	}
	backfill := b.backlog.Kind == sqlc.KindBackfill
	if held.Deletes == 0 {
		return q.DropOpenHold(ctx, b.Pipeline.ID, backfill, b.backlog.Filter)
	}
	return q.PlaceHold(ctx, sqlc.PlaceHoldParams{
		PipelineID: b.Pipeline.ID, Backfill: backfill, Filter: b.backlog.Filter,
		Deletes: held.Deletes, Applied: b.backlog.Deleted, LayerRows: held.Rows, Part: held.Part,
	})
}

// widenHold has the rest of the backlog surveyed, and holds what the gates find there too.
func (b *batch) widenHold(ctx context.Context, held *HeldError, cause string) error {
	all := b.Survey(ctx, b.backlog)
	all.Include(b.review)
	return b.locked(ctx, func(q *sqlc.Queries, now sqlc.Pipeline) error {
		waiting, _, err := gate.Waiting(ctx, q, b.backlog)
		if err != nil {
			return err
		}
		mass, err := q.HoldOf(ctx, b.Pipeline.ID, b.backlog.Kind == sqlc.KindBackfill)
		noMass := errors.Is(err, pgx.ErrNoRows)
		if err != nil && !noMass {
			return err
		}
		if len(waiting) == 0 && (held.Deletes == 0 || noMass || mass.Decision != nil) {
			return nil // it has been settled meanwhile
		}
		held.Gates = all.Found.Holds()
		return all.Hold(ctx, q, now, b.backlog, cause)
	})
}

// locked runs fn in a transaction of its own, which has the pipeline's lock.
func (b *batch) locked(ctx context.Context, fn func(*sqlc.Queries, sqlc.Pipeline) error) error {
	return pg.Write(ctx, b.DB, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		if err := q.LockPipeline(ctx, b.Pipeline.ID); err != nil {
			return err
		}
		now, err := q.PipelineByID(ctx, b.Pipeline.ID)
		if errors.Is(err, pgx.ErrNoRows) { // it has been removed
			return nil
		} else if err != nil {
			return err
		}
		return fn(q, now)
	})
}
