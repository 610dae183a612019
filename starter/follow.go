package starter

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/georefresh/georefresh/workflows"
)

// Following is a run that follows its source.
type Following struct {
	Pipeline   string `json:"pipeline"`
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id"`
	// Started is false if it was running already.
	Started bool `json:"started"`
	// Attended is set if a worker was seen to take the run that was started.
	Attended bool `json:"-"`
}

// HowToStop tells a user how to end the run.
func (f Following) HowToStop() string { return execution{id: f.WorkflowID}.howToCancel() }

func followID(pipeline string) string { return "follow-" + pipeline }

// Follow starts a [workflows.IncrementalRefresh] that keeps running, unless one
// has this ID now. The ID defaults to follow-NAME.
//
// It returns once the pipeline is prepared, or after a few seconds, so that a
// faulty one is mostly an error here. With no worker, the run waits for one.
func (s *Starter) Follow(ctx context.Context, in workflows.RefreshInput, workflowID string) (Following, error) {
	in.Follow = true
	j := job{name: "following refresh", workflowType: refreshType, input: in, scope: scope{Pipeline: in.Pipeline, Follow: true}}
	e, err := s.start(ctx, j, cmp.Or(workflowID, followID(in.Pipeline)))
	run := Following{Pipeline: in.Pipeline, WorkflowID: e.id, RunID: e.runID, Started: !e.joined}
	if err == nil && run.Started {
		run.Attended, err = s.awaitStart(ctx, e)
	}
	return run, err
}

// awaitStart returns the error of a run that fails in its first step.
func (s *Starter) awaitStart(ctx context.Context, e execution) (attended bool, err error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for w := (watcher{Starter: s}); waiting.Err() == nil; time.Sleep(50 * time.Millisecond) {
		progress, err := w.query(waiting, e.id)
		if attended = attended || err == nil; err == nil && progress.Step != "preparing" {
			return true, nil
		}
		if run, err := s.client.DescribeWorkflow(waiting, e.id, e.runID); err == nil && run.Status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
			if err := s.client.GetWorkflow(ctx, e.id, e.runID).Get(ctx, nil); err != nil {
				return true, e.explain(err)
			}
		}
	}
	return attended, ctx.Err()
}
