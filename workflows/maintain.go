package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

// MaintainInput is the input of [Maintain].
type MaintainInput struct {
	Pipeline string `json:"pipeline"`
	// Budget is a duration such as "2h", in place of the configuration's.
	Budget string `json:"budget,omitempty"`
	// Continued is for the workflow's own use.
	Continued *maintenance `json:"continued,omitempty"`
}

// MaintainResult is what [Maintain] did, and what it left for the next run.
type MaintainResult struct {
	Pipeline   string `json:"pipeline"`
	ChoresDone int64  `json:"chores_done"`
	ChoresLeft int64  `json:"chores_left"`
	// Done and Left name the first of those, up to 100 each.
	Done []Chore `json:"done"`
	Left []Chore `json:"left"`

	BudgetMS int64 `json:"budget_ms"`
	// OutOfBudget is set if the run stopped for lack of time.
	OutOfBudget          bool     `json:"out_of_budget"`
	ProcessingDurationMS int64    `json:"processing_duration_ms"`
	Paused               bool     `json:"paused,omitempty"`
	Warnings             []string `json:"warnings,omitempty"`
}

// Chore is one piece of work on a table or an index.
type Chore struct {
	// Kind is analyze, vacuum, rewrite or reindex.
	Kind       string `json:"kind"`
	Object     string `json:"object"`
	DurationMS int64  `json:"duration_ms,omitempty"`
	// Viewport is set for a rewrite that is done.
	Viewport *Viewport `json:"viewport,omitempty"`
	// State is set for a chore that is left: due, waiting, blocked, refused or too_long.
	State  string `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Viewport is what a query for the rows in one box read, before a rewrite and after it.
type Viewport struct {
	// Box is xmin, ymin, xmax and ymax, in the target's SRID.
	Box         [4]float64 `json:"box"`
	Rows        int64      `json:"rows"`
	PagesBefore int64      `json:"pages_before"`
	PagesAfter  int64      `json:"pages_after"`
}

// maintenance is what Maintain carries over a continue-as-new.
type maintenance struct {
	Run   state          `json:"run"`
	Tally MaintainResult `json:"tally"`
}

type maintainer struct {
	*run
	maintenance
}

// A rewrite that waits is tried again after a rest that doubles, since each try may hold readers up for a moment.
const (
	shortestRest = 250 * time.Millisecond
	longestRest  = 15 * time.Second
)

// Maintain vacuums, analyses and reindexes what needs it, and rewrites each closed partition once
// in spatial order, until its budget is spent. A chore that is left does not fail the run.
func Maintain(ctx workflow.Context, in MaintainInput) (MaintainResult, error) {
	m := &maintainer{maintenance: *cmp.Or(in.Continued, &maintenance{})}
	var err error
	if m.run, err = open(ctx, &m.Run, in.Pipeline, in.Continued == nil); err != nil {
		return MaintainResult{}, err
	}
	planned := in.Continued != nil
	if !planned {
		planned, err = m.plan(ctx, in.Budget)
	}
	if planned {
		if err = m.work(ctx); errors.Is(err, errHistoryFull) {
			m.Run, in.Continued = m.state, &m.maintenance
			return MaintainResult{}, workflow.NewContinueAsNewError(ctx, Maintain, in)
		}
		err = cmp.Or(err, m.finish(ctx, err != nil))
	}
	if err != nil {
		return MaintainResult{}, cause(err)
	}
	m.Tally.ProcessingDurationMS = workflow.Now(ctx).Sub(m.Began).Milliseconds()
	m.report(ctx, "done")
	return m.Tally, nil
}

func (m *maintainer) plan(ctx workflow.Context, budget string) (planned bool, err error) {
	m.report(ctx, "finding what needs doing")
	plan, err := call[activities.PlanChoresResult](ctx, ordinary, steps.PlanChores, activities.PlanChoresInput{Ref: m.Ref, Budget: budget})
	m.Ref.UID = plan.UID
	m.Tally = MaintainResult{Pipeline: m.Ref.Pipeline, BudgetMS: plan.Budget.Milliseconds(), Done: []Chore{}, Left: []Chore{}}
	return err == nil && !m.halts(plan.Halt), err
}

func (m *maintainer) halts(h activities.Halt) bool {
	if m.Tally.Paused = h.Paused; h.Warning != "" {
		m.Tally.Warnings = append(m.Tally.Warnings, h.Warning)
	}
	return h != activities.Halt{}
}

// work does one chore after another. While it waits, it holds no lock, connection or worker.
func (m *maintainer) work(ctx workflow.Context) error {
	for rest := shortestRest; !historyIsFull(ctx); {
		if rest == shortestRest {
			m.report(ctx, fmt.Sprintf("maintaining; chores done: %d", m.Tally.ChoresDone))
		}
		step, err := call[activities.DoChoreResult](ctx, long, steps.DoChore, m.Ref)
		if err != nil {
			return err
		}
		if step.Done {
			if m.Tally.ChoresDone++; len(m.Tally.Done) < activities.ChoresNamed {
				m.Tally.Done = append(m.Tally.Done, Chore{Kind: step.Kind, Object: step.Object, DurationMS: step.DurationMS, Viewport: (*Viewport)(step.Viewport)})
			}
		}
		switch {
		case m.halts(step.Halt):
			return nil
		case step.Over:
			m.Tally.OutOfBudget = step.OutOfTime
			return nil
		case step.Waiting == "":
			rest = shortestRest
		default:
			m.report(ctx, "rewriting "+step.Object+": "+step.Waiting)
			if err := workflow.Sleep(ctx, min(rest, step.Remaining)); err != nil {
				return err
			}
			rest = min(2*rest, longestRest)
		}
	}
	return errHistoryFull
}

// finish also runs after a cancel.
func (m *maintainer) finish(ctx workflow.Context, abandoned bool) error {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	finished, err := call[activities.FinishChoresResult](ctx, ordinary, steps.FinishChores, activities.FinishChoresInput{Ref: m.Ref, Abandoned: abandoned})
	m.Tally.ChoresLeft = finished.Count
	for _, c := range finished.Left {
		m.Tally.Left = append(m.Tally.Left, Chore{Kind: c.Kind, Object: c.Object, State: c.State, Reason: c.Reason})
		if c.Stuck {
			m.Tally.Warnings = append(m.Tally.Warnings, fmt.Sprintf("the %s of %s is not done: %s", c.Kind, c.Object, c.Reason))
		}
	}
	return err
}
