package maintain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/rewrite"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/sqlc"
)

// Step is what one call of Next has come to.
type Step struct {
	Kind   string `json:"kind,omitempty"`
	Object string `json:"object,omitempty"`
	// Done is set if the chore was needed, and has been done.
	Done       bool              `json:"done,omitempty"`
	DurationMS int64             `json:"duration_ms,omitempty"`
	Viewport   *rewrite.Viewport `json:"viewport,omitempty"`
	// Waiting says for what, if only waiting is left. Remaining is what is left of the budget.
	Waiting   string        `json:"waiting,omitempty"`
	Remaining time.Duration `json:"remaining,omitempty"`
	// Over is set if the run has nothing more to do, or no more time. OutOfTime tells which.
	Over      bool `json:"over,omitempty"`
	OutOfTime bool `json:"out_of_time,omitempty"`
}

// setbackError is why a chore is not done, and the state that this puts it in.
type setbackError struct{ state, reason string }

func (s *setbackError) Error() string { return s.reason }

// errNeedless says that a chore has been done by somebody else, or that its object has gone.
var errNeedless = errors.New("needless")

// Next does the next chore, or as much of it as goes without a long wait.
func (r Run) Next(ctx context.Context) (Step, error) {
	chore, found, err := r.pick(ctx)
	if err != nil {
		return Step{}, err
	}
	term, err := r.hold(ctx)
	if err != nil || !found || term.Remaining <= 0 {
		return Step{Over: true, OutOfTime: found}, err
	}

	step, began := Step{Kind: chore.Kind, Object: chore.Object}, time.Now()
	var failure error
	var cutOff bool
	stopped := r.holding(ctx, term.Remaining, func(ctx context.Context) {
		step.Viewport, failure = r.do(ctx, chore, term.Remaining)
		cutOff = ctx.Err() != nil
	})
	step.DurationMS, step.Remaining = time.Since(began).Milliseconds(), term.Remaining-time.Since(began)
	if step.Done = failure == nil; step.Done || errors.Is(failure, errNeedless) {
		return step, r.strike(ctx, step)
	} else if stopped != nil || ctx.Err() != nil {
		return Step{}, errors.Join(stopped, ctx.Err())
	}

	s, known := errors.AsType[*setbackError](failure)
	switch {
	case known:
	case cutOff && term.Remaining >= term.Budget/10*9:
		s = &setbackError{sqlc.ChoreTooLong, fmt.Sprintf("it takes longer than the whole budget of %s; raise maintain.budget, or run `georefresh maintain %s --budget %s` once",
			term.Budget, r.Config.Name, min(4*term.Budget, config.MaxBudget))}
	case cutOff:
		s = &setbackError{sqlc.ChoreDue, "the budget ran out while it was under way"}
	case fault.Code(failure) == pgerrcode.LockNotAvailable:
		s = &setbackError{sqlc.ChoreBlocked, "it gives way to a transaction that has a lock on the table"}
	case isOutage(failure):
		return Step{}, fmt.Errorf("the %s of %s: %w", chore.Kind, chore.Object, failure)
	default:
		s = &setbackError{sqlc.ChoreRefused, secret.Scrub(failure.Error())}
	}
	if s.state == sqlc.ChoreWaiting && chore.State == sqlc.ChoreWaiting {
		step.Waiting = s.reason
	}
	return step, r.note(ctx, chore, s, term.Budget)
}

// pick returns the first chore that is due, or else the rewrite that waits. Other rewrites wait for that one, so that there is one copy at most.
func (r Run) pick(ctx context.Context) (next sqlc.ChoresRow, found bool, err error) {
	chores, err := sqlc.New(r.DB).Chores(ctx, r.State.ID)
	if err != nil {
		return next, false, err
	}
	current, err := r.tidy(ctx, chores)
	for _, c := range chores {
		switch {
		case c.Kind == Rewrite && current.Partition != 0 && c.Object != current.Name:
		case c.State == sqlc.ChoreDue:
			return c, true, err
		case c.State == sqlc.ChoreWaiting && !found:
			next, found = c, true
		}
	}
	return next, found, err
}

// strike takes a chore off the queue.
func (r Run) strike(ctx context.Context, step Step) error {
	q := sqlc.New(r.DB)
	if step.Done {
		r.Log.Info("maintained", "chore", step.Kind, "object", step.Object, "duration_ms", step.DurationMS)
	}
	if step.Done && step.Kind == Rewrite { // so that its first readers need not write its hint bits
		if err := q.AddChore(ctx, r.State.ID, Vacuum, step.Object); err != nil {
			return err
		}
	}
	return q.DeleteChore(ctx, r.State.ID, step.Kind, step.Object)
}

// note records a setback. A chore that only lacked time keeps its turn, and so comes
// first in the next run. Any other goes to the back, where it holds up no other.
func (r Run) note(ctx context.Context, c sqlc.ChoresRow, s *setbackError, budget time.Duration) error {
	q := sqlc.New(r.DB)
	if s.state == sqlc.ChoreDue || s.state == sqlc.ChoreWaiting {
		return q.KeepChore(ctx, sqlc.KeepChoreParams{PipelineID: r.State.ID, Kind: c.Kind, Object: c.Object, State: s.state, Reason: s.reason})
	}
	r.Log.Warn("a chore is left undone", "chore", c.Kind, "object", c.Object, "reason", s.reason)
	off := sqlc.PutOffChoreParams{PipelineID: r.State.ID, Kind: c.Kind, Object: c.Object, State: s.state, Reason: s.reason}
	if s.state == sqlc.ChoreTooLong {
		off.Overran = budget
	}
	return q.PutOffChore(ctx, off)
}

// isOutage reports whether the database is away. Any other fault costs one chore: a retry would only fill a full disk again.
func isOutage(err error) bool {
	code := fault.Code(err)
	return code == "" && !fault.IsPermanent(err) || pgerrcode.IsConnectionException(code) || code == pgerrcode.TooManyConnections ||
		code == pgerrcode.ReadOnlySQLTransaction || pgerrcode.IsOperatorIntervention(code) && code != pgerrcode.QueryCanceled
}
