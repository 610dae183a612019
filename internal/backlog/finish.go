package backlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Remainder is what is left of a plan.
type Remainder struct {
	// Changes can be applied side by side. All is set if there are no more after them.
	Changes []int64
	All     bool
	Rows    int64
	// Gone is set if the plan is no more: finished or held by another run, or
	// overtaken by a new baseline.
	Gone bool
}

// Remaining lists up to most changes that a plan has left.
func Remaining(ctx context.Context, p *pipeline.Pipeline, plan int64, most int) (r Remainder, err error) {
	err = pg.Read(ctx, p.DB, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		backlog, err := q.BacklogByID(ctx, plan)
		if r.Gone = errors.Is(err, pgx.ErrNoRows) || err == nil && backlog.Generation != p.State.Generation; r.Gone {
			return nil
		} else if err != nil {
			return err
		}
		if r.Changes, err = q.OpenChanges(ctx, plan, int32(most)); err != nil {
			return err
		}
		if r.Rows, err = q.RowsLeft(ctx, plan); err != nil {
			return err
		}
		left, err := q.CountChanges(ctx, plan)
		r.All = left == int64(len(r.Changes))
		return err
	})
	return r, err
}

// Finish ends a plan if its changes are all applied: it builds the spatial index
// if there is none, renews the statistics, and marks a baseline as done.
func Finish(ctx context.Context, p *pipeline.Pipeline, plan int64, run pipeline.Run) error {
	backlog, err := sqlc.New(p.DB).BacklogByID(ctx, plan)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil || backlog.Generation != p.State.Generation {
		return err
	}
	if left, err := sqlc.New(p.DB).CountChanges(ctx, plan); err != nil || left > 0 {
		return err
	}
	if err := buildSpatialIndex(ctx, p); err != nil {
		return err
	}
	if err := pg.Write(ctx, p.DB, func(tx pgx.Tx) error { return pg.ExecAll(ctx, tx, "ANALYZE "+p.Target.Name()) }); err != nil {
		return err
	}
	whole := string(backlog.Filter) == string(wholeLayer)
	if whole && p.State.Baseline != sqlc.BaselineLoading {
		if err := Recount(ctx, p); err != nil {
			return err
		}
	}
	if p.State.Baseline != sqlc.BaselineLoading {
		if err := p.MendRollups(ctx); err != nil {
			return err
		}
	}
	return p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		q := sqlc.New(tx)
		if _, err := q.BacklogByID(ctx, plan); errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if backlog.Kind == sqlc.KindBaseline {
			if err := apply.EndFirstLoad(ctx, q, now, run.WorkflowID, run.ID); err != nil {
				return err
			}
			caughtUp := &backlog.OpenedAt
			if p.Config.Target.Replaces() { // it has taken no file
				caughtUp = nil
			}
			if err := q.FinishBaseline(ctx, now.ID, caughtUp); err != nil {
				return err
			}
		}
		if whole && backlog.Purpose == "" && !p.Config.Source.Partial() { // it has read every key that had drifted
			if err := q.EndDrift(ctx, now.ID, backlog.OpenedAt); err != nil {
				return err
			}
		}
		if whole && backlog.Kind == sqlc.KindBackfill { // a baseline has done so as it began
			if err := p.History().Align(ctx, tx); err != nil {
				return err
			}
		}
		if whole && backlog.Purpose == "" && now.Shed > 0 { // it has brought back all that the source still has
			if err := q.ForgetShedding(ctx, now.ID, backlog.OpenedAt); err != nil {
				return err
			}
		}
		if err := apply.ClearHold(ctx, q, backlog); err != nil {
			return err
		}
		return q.DeleteBacklog(ctx, plan)
	})
}

func buildSpatialIndex(ctx context.Context, p *pipeline.Pipeline) error {
	err := p.Locked(ctx, func(tx pgx.Tx, _ sqlc.Pipeline) error {
		create, err := p.Target.SpatialIndex(ctx, tx)
		if err != nil || create == "" {
			return err
		}
		return pg.ExecAll(ctx, tx, pg.BriefLocks, create)
	})
	if fault.Code(err) == pgerrcode.InsufficientPrivilege {
		p.Log.Warn("the target has no spatial index, and only its owner can build one", "target", p.Layout.Target)
		return nil
	} else if err != nil {
		return fmt.Errorf("building the spatial index of %s: %w", p.Layout.Target, err)
	}
	return nil
}

// Recount sets the running totals right. They follow each batch exactly, but
// know nothing of rows that were there before, or that somebody else has written.
func Recount(ctx context.Context, p *pipeline.Pipeline) error {
	var fix sqlc.RecountParams
	err := pg.Read(ctx, p.DB, func(tx pgx.Tx) error {
		if err := pg.ExecAll(ctx, tx, p.Target.Steady()); err != nil {
			return err
		}
		state, err := sqlc.New(tx).PipelineByID(ctx, p.State.ID)
		if err != nil {
			return err
		}
		totals, err := p.Target.Scan(ctx, tx, false)
		fix = sqlc.RecountParams{
			ID: state.ID, Recounts: state.Recounts,
			ActiveRows: totals.Active - state.ActiveRows, StoredRows: totals.Stored - state.StoredRows, Checksum: totals.Checksum - state.Checksum,
		}
		return err
	})
	if err != nil {
		return err
	}
	return sqlc.New(p.DB).Recount(ctx, fix)
}
