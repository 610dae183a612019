package starter

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/workflows"
)

// One run catches up on any number of ticks, so those that fall within a run,
// or were missed while Temporal was down, need not be made up for.
const (
	overlap       = enums.SCHEDULE_OVERLAP_POLICY_SKIP
	catchUpWindow = time.Minute
)

// applySchedule makes one schedule match, and says what that took. have is nil if there is none yet.
func (s *Starter) applySchedule(ctx context.Context, pipeline string, want Schedule, have *client.ScheduleDescription) (action string, err error) {
	if want.IsZero() {
		if err := s.schedule(ctx, pipeline).Delete(ctx); err != nil && !isNotFound(err) {
			return "", err
		}
		return "deleted", s.stopFollowing(ctx, have)
	}
	spec, err := specOf(want)
	if err != nil {
		return "", err
	}
	if have == nil {
		_, err := s.client.ScheduleClient().Create(ctx, client.ScheduleOptions{
			ID: scheduleID(pipeline), Spec: spec, Action: s.scheduledRefresh(pipeline, want), Overlap: overlap, CatchupWindow: catchUpWindow,
			TriggerImmediately: want.Follow,
		})
		return "created", err
	}
	policy, followed := have.Schedule.Policy, scopeOf(have).Follow
	if times(*have.Schedule.Spec) == times(spec) && policy.Overlap == overlap && policy.CatchupWindow == catchUpWindow && followed == want.Follow {
		return "unchanged", nil
	}
	err = s.schedule(ctx, pipeline).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			// What the configuration has no word on, such as a pause, is the operator's.
			next := in.Description.Schedule
			next.Spec.Intervals, next.Spec.Calendars, next.Spec.TimeZoneName = spec.Intervals, spec.Calendars, spec.TimeZoneName
			next.Policy.Overlap, next.Policy.CatchupWindow = overlap, catchUpWindow
			next.Action = s.scheduledRefresh(pipeline, want)
			return &client.ScheduleUpdate{Schedule: &next}, nil
		},
	})
	switch {
	case err != nil:
	case !want.Follow:
		err = s.stopFollowing(ctx, have)
	case !followed && !have.Schedule.State.Paused:
		err = s.schedule(ctx, pipeline).Trigger(ctx, client.ScheduleTriggerOptions{})
	}
	return "updated", err
}

// stopFollowing cancels the runs of a schedule that followed, which would never end by themselves.
func (s *Starter) stopFollowing(ctx context.Context, was *client.ScheduleDescription) error {
	if !scopeOf(was).Follow {
		return nil
	}
	for _, run := range was.Info.RunningWorkflows {
		if err := s.client.CancelWorkflow(ctx, run.WorkflowID, ""); err != nil && !isNotFound(err) {
			return err
		}
	}
	return nil
}

func (s *Starter) scheduledRefresh(pipeline string, want Schedule) *client.ScheduleWorkflowAction {
	return &client.ScheduleWorkflowAction{
		ID:            scheduleID(pipeline),
		Workflow:      refreshType,
		Args:          []any{workflows.RefreshInput{Pipeline: pipeline, Follow: want.Follow}},
		TaskQueue:     s.taskQueue,
		Memo:          map[string]any{workflows.PipelineMemo: pipeline},
		StaticSummary: pipeline + ": scheduled refresh",
	}
}

// times is a form of a spec's times in which a nil list equals an empty one.
func times(spec client.ScheduleSpec) string {
	return fmt.Sprint(spec.Intervals, spec.Calendars, spec.TimeZoneName)
}
