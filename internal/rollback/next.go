package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Step is a stage for Apply, or the end of a rollback.
type Step struct {
	// Change is 0 once all is restored.
	Change, Stage int64
	// Keys counts the stage's keys, and Left adds those that are known to follow.
	Keys, Left int64
	// Warning is set at the end, if the target is not what it was.
	Warning string
}

// walk is one call of Next.
type walk struct {
	*pipeline.Pipeline
	sqlc.Rollback
	past past
	tx   pgx.Tx
	q    *sqlc.Queries
}

// Next stages a plan's next change. It returns a [*RefusedError] if the plan has been ended unfinished.
func Next(ctx context.Context, p *pipeline.Pipeline, plan int64) (step Step, err error) {
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		w := &walk{Pipeline: p, tx: tx, q: sqlc.New(tx)}
		latest, err := w.q.RollbackOf(ctx, now.ID)
		if err != nil {
			return err
		}
		if err := stopped(latest, now, plan); err != nil {
			return err
		}
		w.Rollback = latest.Rollback
		if w.past, err = readPast(ctx, w.q, p); err != nil {
			return err
		}
		if step, err = w.next(ctx); err == nil && w.Done && now.Paused {
			step.Warning, err = w.compare(ctx, now)
		}
		return err
	})
	return step, err
}

func stopped(latest sqlc.RollbackOfRow, now sqlc.Pipeline, plan int64) error {
	var why string
	switch {
	case latest.Rollback.Backlog != plan:
		return refusef("the rollback of %s has given way to another, to batch %d", now.Name, latest.Rollback.ToBatch)
	case latest.Rollback.Done:
		return nil
	case !now.Paused:
		why = "the pipeline was resumed"
	case !latest.Open || now.Baseline == sqlc.BaselineLoading:
		why = "its plan was dropped, by a resume, a new baseline or a fault"
	default:
		return nil
	}
	return refusef("the rollback of %s stopped unfinished, because %s; run it again, or let a refresh bring back what it has undone", now.Name, why)
}

func (w *walk) next(ctx context.Context) (Step, error) {
	for !w.Done {
		change, err := w.q.NextRestore(ctx, w.Backlog)
		if err == nil {
			return w.stage(ctx, change)
		} else if !errors.Is(err, pgx.ErrNoRows) {
			return Step{}, err
		}
		if err := w.nextRound(ctx); err != nil {
			return Step{}, err
		}
		progress := sqlc.AdvanceRollbackParams{PipelineID: w.PipelineID, Aim: w.Aim, Blocked: w.Blocked, Done: w.Done}
		if err := w.q.AdvanceRollback(ctx, progress); err != nil {
			return Step{}, err
		}
	}
	return Step{}, nil
}

// nextRound cuts more changes: of the keys that were blocked, or else of those on the way to the next stop.
func (w *walk) nextRound(ctx context.Context) error {
	blocked, err := w.q.RowsLeft(ctx, w.Backlog)
	switch {
	case err != nil:
		return err
	case blocked > 0:
		stuck := w.Blocked != nil && blocked >= *w.Blocked
		w.Blocked = &blocked
		return w.cutBlocked(ctx, stuck)
	case w.Aim == w.ToBatch:
		w.Done = true
		return w.q.DeleteBacklog(ctx, w.Backlog)
	}
	reached := w.Aim
	w.Aim, w.Blocked = w.Stops[slices.Index(w.Stops, reached)+1], nil
	return w.cutWritten(ctx, reached)
}

// compare holds the running checksum against the one that the batch left.
func (w *walk) compare(ctx context.Context, now sqlc.Pipeline) (warning string, err error) {
	if w.Target.Partitioned() {
		if dropped, err := w.q.DroppedSince(ctx, now.ID, w.ToBatch); err != nil || dropped > 0 {
			return fmt.Sprintf("%d rows have been dropped with their partitions since batch %d, and do not come back; all others are restored", dropped, w.ToBatch), err
		}
	}
	then, err := w.q.BatchByNumber(ctx, now.ID, w.ToBatch)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", nil
	}
	// A baseline's checksum is set right only after its last batch, and other columns give another.
	if err != nil || then.Checksum == now.Checksum || then.Kind == sqlc.KindBaseline || w.past.narrower[then.Definition] != nil {
		return "", err
	}
	return fmt.Sprintf("the layer's checksum is not that of batch %d: the target has refused some old rows, or something else has written to it", w.ToBatch), nil
}
