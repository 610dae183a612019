package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/georefresh/georefresh/workflows"
)

// job is a run that is asked for.
type job struct {
	name, workflowType string
	input              any
	scope
}

// scope is the part of a workflow's input that says which rows it covers.
type scope struct {
	Pipeline string    `json:"pipeline"`
	Where    string    `json:"where"`
	BBox     []float64 `json:"bbox"`
	Follow   bool      `json:"follow"`
	Repair   bool      `json:"repair"`
	To       int64     `json:"to"`
}

// execution is a run that was started, or joined.
type execution struct {
	id, runID string
	joined    bool
}

func (s *Starter) start(ctx context.Context, j job, id string) (execution, error) {
	id = cmp.Or(id, fmt.Sprintf("%s-%s-%s", j.name, j.Pipeline, strings.ToLower(rand.Text()[:12])))
	run, err := s.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                    id,
		TaskQueue:             s.taskQueue,
		Memo:                  map[string]any{workflows.PipelineMemo: j.Pipeline},
		StaticSummary:         j.Pipeline + ": " + j.name,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,

		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, j.workflowType, j.input)
	if running, ok := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); ok {
		e := execution{id: id, runID: running.RunId, joined: true}
		return e, s.checkSame(ctx, j, e)
	} else if err != nil {
		return execution{}, fmt.Errorf("starting the %s of %s: %w", j.name, j.Pipeline, err)
	}
	return execution{id: id, runID: run.GetRunID()}, nil
}

// checkSame refuses to pass off another job's result as this one's. It goes by
// the input, since a run from another client has no memo until a worker takes it.
func (s *Starter) checkSame(ctx context.Context, j job, e execution) error {
	history := s.client.GetWorkflowHistory(ctx, e.id, e.runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return fmt.Errorf("the running workflow %s has no history", e.id)
	}
	first, err := history.Next()
	if err != nil {
		return fmt.Errorf("looking at the running workflow %s: %w", e.id, err)
	}
	started := first.GetWorkflowExecutionStartedEventAttributes()

	var theirs scope
	var other string
	switch unreadable := converter.GetDefaultDataConverter().FromPayloads(started.GetInput(), &theirs); {
	case started.GetWorkflowType().GetName() != j.workflowType:
		other = "a run of " + started.GetWorkflowType().GetName()
	case started.GetTaskQueue().GetName() != s.taskQueue:
		other = "a run on the task queue " + started.GetTaskQueue().GetName()
	case unreadable != nil:
		other = "a run whose input cannot be read"
	case theirs.Pipeline != j.Pipeline:
		other = "a run of the pipeline " + theirs.Pipeline
	case theirs.Follow && !j.Follow:
		other = "a run that follows the source, and so has no end"
	case j.Follow && !theirs.Follow:
		other = "a run that does not follow the source"
	case theirs.Repair && !j.Repair:
		other = "a verification that repairs"
	case j.Repair && !theirs.Repair:
		other = "a verification that does not repair"
	case theirs.Where != j.Where || !slices.Equal(theirs.BBox, j.BBox):
		other = "a backfill of other rows"
	case theirs.To != j.To:
		other = fmt.Sprintf("a rollback to batch %d", theirs.To)
	default:
		return nil
	}
	return fmt.Errorf("the workflow ID %s is in use by %s; choose another ID, or wait until that run has ended", e.id, other)
}
