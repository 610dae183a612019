package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/maintain"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// PlanChoresInput is the input of PlanChores.
type PlanChoresInput struct {
	Ref
	// Budget is empty for the configuration's.
	Budget string `json:"budget,omitempty"`
}

// PlanChoresResult is the result of PlanChores.
type PlanChoresResult struct {
	UID    string        `json:"uid"`
	Budget time.Duration `json:"budget"`
	Halt
}

// Halt says why a Maintain cannot go on. It is zero if it can.
type Halt struct {
	Paused  bool   `json:"paused,omitempty"`
	Warning string `json:"warning,omitempty"`
}

// PlanChores finds what a pipeline's tables need. Unlike Prepare, it sets nothing up and adopts no edit.
func (a *Activities) PlanChores(ctx context.Context, in PlanChoresInput) (PlanChoresResult, error) {
	budget, err := config.ParseBudget(in.Budget)
	if err != nil { // no failure of the pipeline, which guard would record
		return PlanChoresResult{}, temporal.NewNonRetryableApplicationError(err.Error()+`; give one such as "30m"`, ErrorPermanent, nil)
	}
	return guard(ctx, a, in.Pipeline, func() (result PlanChoresResult, err error) {
		p, err := a.runtime.Resume(ctx, in.Pipeline)
		if errors.Is(err, pipeline.ErrNoState) || err == nil && p.State.Baseline != sqlc.BaselineDone {
			result.Warning = fmt.Sprintf("%[1]s is not maintained until its baseline is done; run `georefresh refresh %[1]s`", in.Pipeline)
			return result, nil
		} else if err != nil {
			return result, err
		}
		result.UID, result.Budget, err = p.State.UID, cmp.Or(budget, p.Config.Maintain.Budget), maintain.ErrPaused
		if !p.State.Paused {
			err = maintain.Run{Pipeline: p, ID: in.Run}.Plan(ctx, result.Budget)
		}
		result.Halt, err = halt(in.Ref, err)
		return result, err
	})
}

// DoChoreResult is the result of DoChore.
type DoChoreResult struct {
	maintain.Step
	Halt
}

// DoChore does the chore whose turn it is, within what is left of the budget.
func (a *Activities) DoChore(ctx context.Context, in Ref) (DoChoreResult, error) {
	return step(ctx, a, in, func(p *pipeline.Pipeline) (result DoChoreResult, err error) {
		result.Step, err = maintain.Run{Pipeline: p, ID: in.Run}.Next(ctx)
		result.Halt, err = halt(in, err)
		return result, err
	})
}

func halt(ref Ref, err error) (Halt, error) {
	switch {
	case errors.Is(err, maintain.ErrPaused):
		return Halt{Paused: true}, nil
	case errors.Is(err, maintain.ErrBusy):
		return Halt{Warning: fmt.Sprintf("another run is maintaining %s, so this one leaves the work to it", ref.Pipeline)}, nil
	}
	return Halt{}, err
}

// FinishChoresInput is the input of FinishChores.
type FinishChoresInput struct {
	Ref
	// Abandoned also takes away a rewrite that is under way.
	Abandoned bool `json:"abandoned,omitempty"`
}

// FinishChoresResult is the result of FinishChores.
type FinishChoresResult struct {
	// Left has the first of Count chores, those that are stuck before the others.
	Left  []LeftChore `json:"left,omitempty"`
	Count int64       `json:"count"`
}

// LeftChore is a chore that is not done.
type LeftChore struct {
	Kind   string `json:"kind"`
	Object string `json:"object"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	Stuck  bool   `json:"stuck,omitempty"`
}

// ChoresNamed bounds the chores of each list that a history gets.
const ChoresNamed = 100

// FinishChores lets the next Maintain in, and says what is left for it.
func (a *Activities) FinishChores(ctx context.Context, in FinishChoresInput) (FinishChoresResult, error) {
	return step(ctx, a, in.Ref, func(p *pipeline.Pipeline) (FinishChoresResult, error) {
		chores, err := maintain.Run{Pipeline: p, ID: in.Run}.Finish(ctx, in.Abandoned)
		var stuck, others []LeftChore
		for _, c := range chores {
			left := LeftChore{Kind: c.Kind, Object: c.Object, State: c.State, Reason: fmt.Sprintf("%.500s", c.Reason), Stuck: c.Stuck()}
			if left.Stuck {
				stuck = append(stuck, left)
			} else {
				others = append(others, left)
			}
		}
		return FinishChoresResult{Left: slices.Concat(stuck, others)[:min(len(chores), ChoresNamed)], Count: int64(len(chores))}, err
	})
}
