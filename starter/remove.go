package starter

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/workflows"
)

// Remove deletes a pipeline's schedules, and reports whether it had any. It also
// ends their runs and the workflows that work for the pipeline apart
// from any run. uid is that of the pipeline's state, or "" if it has none.
func (s *Starter) Remove(ctx context.Context, pipeline, uid string) (scheduled bool, err error) {
	const reason = "the pipeline was removed"
	for _, t := range []timetable{s.refreshes(), s.verifications(), s.maintenances()} {
		found, err := t.findSchedule(ctx, pipeline)
		if err != nil {
			return false, err
		} else if found == nil || t.clash(pipeline, found) != "" {
			continue
		}
		if err := t.endSchedule(ctx, pipeline, reason); err != nil {
			return false, fmt.Errorf("deleting the schedule %s: %w", t.id(pipeline), err)
		}
		scheduled = true
	}
	if uid != "" {
		for _, id := range workflows.HelperIDs(pipeline, uid) {
			if err := s.terminate(ctx, id, "", reason); err != nil {
				return scheduled, fmt.Errorf("ending the workflow %s: %w", id, err)
			}
		}
	}
	return scheduled, nil
}

// endSchedule deletes a schedule and ends its runs: one that has yet to begin
// would set the pipeline up again. The pause keeps another from slipping in between.
func (t timetable) endSchedule(ctx context.Context, pipeline, reason string) error {
	handle := t.schedule(ctx, pipeline)
	if err := handle.Pause(ctx, client.SchedulePauseOptions{Note: reason}); err != nil {
		return err
	}
	paused, err := handle.Describe(ctx)
	if err != nil {
		return err
	}
	for _, run := range paused.Info.RunningWorkflows {
		if err := t.terminate(ctx, run.WorkflowID, "", reason); err != nil {
			return err
		}
	}
	return handle.Delete(ctx)
}

// terminate ends a workflow, if it is running.
func (s *Starter) terminate(ctx context.Context, id, runID, reason string) error {
	if err := s.client.TerminateWorkflow(ctx, id, runID, reason); !isNotFound(err) {
		return err
	}
	return nil
}

func isNotFound(err error) bool {
	_, is := errors.AsType[*serviceerror.NotFound](err)
	return is
}
