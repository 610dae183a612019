// Package maintain keeps a pipeline's tables quick to read: it finds the chores that they need, and does one after another within a budget.
//
// The chores queue in the state schema, so a run goes on where the last one stopped. A
// lease keeps runs from doing the same work twice, but nothing rests on it for safety.
package maintain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rewrite"
	"github.com/georefresh/georefresh/sqlc"
)

// The kinds of chore. A vacuum also analyses.
const (
	Analyze = "analyze"
	Vacuum  = "vacuum"
	Rewrite = "rewrite"
	Reindex = "reindex"
)

const (
	// lease outlasts a workflow's longest rest, and the retry of a killed worker's step.
	lease      = 40 * time.Second
	renewEvery = 5 * time.Second
	// tooLongRest is the time until a chore that took too long is tried again with no larger budget. The server may have been busy.
	tooLongRest = 7 * 24 * time.Hour
)

// The reasons for a run to stop before its budget does.
var (
	ErrBusy   = errors.New("another run is maintaining it")
	ErrPaused = errors.New("it is paused")
)

// Run is one run's work on a pipeline.
type Run struct {
	*pipeline.Pipeline
	ID string
}

// Plan takes the lease, and makes the queue what the tables need now.
func (r Run) Plan(ctx context.Context, budget time.Duration) error {
	q := sqlc.New(r.DB)
	began, err := q.BeginMaintenance(ctx, sqlc.BeginMaintenanceParams{PipelineID: r.State.ID, Run: r.ID, Lease: lease, Budget: budget})
	if err != nil {
		return err
	} else if began == 0 {
		return ErrBusy
	}
	needs, err := r.survey(ctx)
	if err != nil {
		return fmt.Errorf("finding what %s needs: %w", r.Layout.Target, err)
	}
	plan := sqlc.PlanChoresParams{PipelineID: r.State.ID, Budget: budget, Rest: tooLongRest}
	for _, n := range needs {
		plan.Kinds, plan.Objects = append(plan.Kinds, n.Kind), append(plan.Objects, n.Object)
	}
	return q.PlanChores(ctx, plan)
}

// hold renews the lease, and starts the budget's clock if that is not running.
func (r Run) hold(ctx context.Context) (sqlc.HoldMaintenanceRow, error) {
	term, err := sqlc.New(r.DB).HoldMaintenance(ctx, lease, r.State.ID, r.ID)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return term, ErrBusy
	case err == nil && term.Paused:
		return term, ErrPaused
	}
	return term, err
}

// holding runs work for at most a time, and ends its context if the pipeline is paused or the lease is lost. It then returns that reason.
func (r Run) holding(ctx context.Context, limit time.Duration, work func(context.Context)) (stopped error) {
	working, stop := context.WithTimeout(ctx, limit)
	defer stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(working)
	}()
	for {
		select {
		case <-done:
			return stopped
		case <-time.After(renewEvery):
			if _, err := r.hold(ctx); errors.Is(err, ErrBusy) || errors.Is(err, ErrPaused) {
				stopped = err
				stop()
			}
		}
	}
}

// Finish gives up the lease, and returns the chores that are left. A rewrite that is
// under way stays for the next run to go on with, unless this one is abandoned.
func (r Run) Finish(ctx context.Context, abandoned bool) ([]sqlc.ChoresRow, error) {
	q := sqlc.New(r.DB)
	if last, err := q.LastMaintenance(ctx, r.State.ID); errors.Is(err, pgx.ErrNoRows) || err == nil && last.Run != r.ID {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	chores, err := q.Chores(ctx, r.State.ID)
	if err != nil {
		return nil, err
	}
	wanted := chores
	if abandoned {
		wanted = nil
	}
	if _, err := r.tidy(ctx, wanted); err != nil {
		return nil, err
	}
	return chores, q.EndMaintenance(ctx, r.State.ID, r.ID)
}

// tidy discards a rewrite that no open chore stands for, and returns the one that is under way after that.
func (r Run) tidy(ctx context.Context, chores []sqlc.ChoresRow) (rewrite.UnderWay, error) {
	current, err := rewrite.Current(ctx, r.DB, r.State.ID)
	if err != nil || current.Partition == 0 ||
		slices.ContainsFunc(chores, func(c sqlc.ChoresRow) bool { return c.Kind == Rewrite && c.Object == current.Name && isOpen(c) }) {
		return current, err
	}
	err = r.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error { return rewrite.Discard(ctx, tx, now.ID) })
	if _, inUse := errors.AsType[*rewrite.WaitError](err); inUse {
		r.Log.Warn("the copy of an unfinished rewrite is still there", "error", err)
		return current, nil
	}
	return rewrite.UnderWay{}, err
}

func isOpen(c sqlc.ChoresRow) bool { return c.State == sqlc.ChoreDue || c.State == sqlc.ChoreWaiting }
