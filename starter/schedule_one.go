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
func (t timetable) applySchedule(ctx context.Context, pipeline string, want booking, have *client.ScheduleDescription) (string, error) {
	if want.IsZero() {
		if err := t.schedule(ctx, pipeline).Delete(ctx); err != nil && !isNotFound(err) {
			return "", err
		}
		return "deleted", t.stopFollowing(ctx, have)
	}
	spec, err := specOf(want.Schedule)
	if err != nil {
		return "", err
	}
	if have == nil {
		_, err := t.client.ScheduleClient().Create(ctx, client.ScheduleOptions{
			ID: t.id(pipeline), Spec: spec, Action: t.action(pipeline, want), Overlap: overlap, CatchupWindow: catchUpWindow,
			TriggerImmediately: want.Follow,
		})
		return "created", err
	}
	policy, followed := have.Schedule.Policy, t.scopeOf(have).Follow
	if times(*have.Schedule.Spec) == times(spec) && policy.Overlap == overlap && policy.CatchupWindow == catchUpWindow && followed == want.Follow &&
		t.scopeOf(have).Repair == want.repair {
		return "unchanged", nil
	}
	err = t.schedule(ctx, pipeline).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			// What the configuration has no word on, such as a pause, is the operator's.
			next := in.Description.Schedule
			next.Spec.Intervals, next.Spec.Calendars, next.Spec.TimeZoneName = spec.Intervals, spec.Calendars, spec.TimeZoneName
			next.Policy.Overlap, next.Policy.CatchupWindow = overlap, catchUpWindow
			next.Action = t.action(pipeline, want)
			return &client.ScheduleUpdate{Schedule: &next}, nil
		},
	})
	switch {
	case err != nil:
	case !want.Follow:
		err = t.stopFollowing(ctx, have)
	case !followed && !have.Schedule.State.Paused:
		err = t.schedule(ctx, pipeline).Trigger(ctx, client.ScheduleTriggerOptions{})
	}
	return "updated", err
}

// stopFollowing cancels the runs of a schedule that followed, which would never end by themselves.
func (t timetable) stopFollowing(ctx context.Context, was *client.ScheduleDescription) error {
	if !t.scopeOf(was).Follow {
		return nil
	}
	for _, run := range was.Info.RunningWorkflows {
		if err := t.client.CancelWorkflow(ctx, run.WorkflowID, ""); err != nil && !isNotFound(err) {
			return err
		}
	}
	return nil
}

func (t timetable) action(pipeline string, want booking) *client.ScheduleWorkflowAction {
	return &client.ScheduleWorkflowAction{
		ID:            t.id(pipeline),
		Workflow:      t.workflowType,
		Args:          []any{want.input},
		TaskQueue:     t.taskQueue,
		Memo:          map[string]any{workflows.PipelineMemo: pipeline},
		StaticSummary: pipeline + ": scheduled " + t.name,
	}
}

// times is a form of a spec's times in which a nil list equals an empty one.
func times(spec client.ScheduleSpec) string {
	return fmt.Sprint(spec.Intervals, spec.Calendars, spec.TimeZoneName)
}
