package starter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/workflows"
)

// Schedule is an interval (Every), or a cron line (Cron) with a TimeZone that
// defaults to UTC. With Follow, its runs follow the source, and it only replaces
// one that has failed. Its zero value means none.
type Schedule = config.Schedule

// ScheduleChange is what became of one of Temporal's schedules.
type ScheduleChange struct {
	ID       string `json:"id"`
	Pipeline string `json:"pipeline"`
	// Action is created, updated, unchanged or deleted.
	Action   string `json:"action"`
	Schedule string `json:"schedule"`
	// Paused is set if somebody has paused the schedule in Temporal. It stays so.
	Paused bool `json:"paused"`
}

const schedulePrefix = "georefresh-"

// timetable is the schedules that start one kind of workflow, one for each pipeline.
type timetable struct {
	*Starter
	name, workflowType string
	// suffix ends each schedule's ID. It has a dot, which no pipeline's name has.
	suffix string
}

func (s *Starter) refreshes() timetable { return timetable{s, "refresh", refreshType, ""} }

func (t timetable) id(pipeline string) string { return schedulePrefix + pipeline + t.suffix }

// booking is what a schedule should be.
type booking struct {
	Schedule
	input  any
	repair bool
}

// ApplySchedules makes Temporal's schedules "georefresh-NAME" match those given,
// by pipeline name, and deletes this task queue's others. If a name that it needs
// is taken by a schedule that is not its own, it changes nothing. With an error,
// it returns the changes that it had made by then.
//
// Temporal's list of schedules lags by a moment. A pipeline given with the zero
// Schedule is looked up by name, and so does not depend on that list.
func (s *Starter) ApplySchedules(ctx context.Context, wanted map[string]Schedule) ([]ScheduleChange, error) {
	bookings := map[string]booking{}
	for pipeline, schedule := range wanted {
		bookings[pipeline] = booking{Schedule: schedule, input: workflows.RefreshInput{Pipeline: pipeline, Follow: schedule.Follow}}
	}
	return s.refreshes().apply(ctx, bookings)
}

func (t timetable) apply(ctx context.Context, wanted map[string]booking) ([]ScheduleChange, error) {
	pipelines, err := t.listScheduled(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing Temporal's schedules: %w", err)
	}
	pipelines = slices.AppendSeq(pipelines, maps.Keys(wanted))
	slices.Sort(pipelines)
	pipelines = slices.Compact(pipelines)

	own := map[string]*client.ScheduleDescription{}
	var clashes []error
	for _, pipeline := range pipelines {
		found, err := t.findSchedule(ctx, pipeline)
		if err != nil {
			return nil, err
		} else if found == nil {
			continue
		}
		if clash := t.clash(pipeline, found); clash == "" {
			own[pipeline] = found
		} else if !wanted[pipeline].IsZero() {
			clashes = append(clashes, fmt.Errorf("the schedule %[1]s exists already, and %[2]s; rename the pipeline, "+
				"use another Temporal namespace, or run `temporal schedule delete --schedule-id %[1]s`", t.id(pipeline), clash))
		}
	}
	if len(clashes) > 0 {
		return nil, errors.Join(clashes...)
	}

	changes := []ScheduleChange{}
	for _, pipeline := range pipelines {
		want, have := wanted[pipeline], own[pipeline]
		if want.IsZero() && have == nil {
			continue
		}
		action, err := t.applySchedule(ctx, pipeline, want, have)
		if err != nil {
			return changes, fmt.Errorf("applying the schedule %s: %w", t.id(pipeline), err)
		}
		changes = append(changes, ScheduleChange{
			ID: t.id(pipeline), Pipeline: pipeline, Action: action, Schedule: want.String(),
			Paused: have != nil && !want.IsZero() && have.Schedule.State.Paused,
		})
	}
	return changes, nil
}

// listScheduled returns the pipeline of every schedule with an ID of this kind, whoever owns it.
func (t timetable) listScheduled(ctx context.Context) (pipelines []string, err error) {
	list, err := t.client.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	if err != nil {
		return nil, err
	}
	for list.HasNext() {
		entry, err := list.Next()
		if err != nil {
			return nil, err
		}
		pipeline := strings.TrimSuffix(strings.TrimPrefix(entry.ID, schedulePrefix), t.suffix)
		if entry.ID == t.id(pipeline) && !strings.Contains(pipeline, ".") {
			pipelines = append(pipelines, pipeline)
		}
	}
	return pipelines, nil
}

func (t timetable) schedule(ctx context.Context, pipeline string) client.ScheduleHandle {
	return t.client.ScheduleClient().GetHandle(ctx, t.id(pipeline))
}

// findSchedule returns nil if there is no schedule of the pipeline's name.
func (t timetable) findSchedule(ctx context.Context, pipeline string) (*client.ScheduleDescription, error) {
	found, err := t.schedule(ctx, pipeline).Describe(ctx)
	if isNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the schedule %s: %w", t.id(pipeline), err)
	}
	return found, nil
}

// clash says why a schedule of the pipeline's name is somebody else's, or "" if it is not.
func (t timetable) clash(pipeline string, found *client.ScheduleDescription) string {
	action, ok := found.Schedule.Action.(*client.ScheduleWorkflowAction)
	if ok && action.TaskQueue != t.taskQueue {
		return "belongs to the task queue " + action.TaskQueue
	}
	if t.scopeOf(found).Pipeline != pipeline {
		return "starts something other than a " + t.name + " of " + pipeline
	}
	return ""
}

// scopeOf returns the input of a schedule's workflow, and nothing if it starts something else.
func (t timetable) scopeOf(schedule *client.ScheduleDescription) (input scope) {
	if action, ok := schedule.Schedule.Action.(*client.ScheduleWorkflowAction); ok && action.Workflow == t.workflowType && len(action.Args) == 1 {
		if payload, encoded := action.Args[0].(*common.Payload); encoded && converter.GetDefaultDataConverter().FromPayload(payload, &input) == nil {
			return input
		}
	}
	return scope{}
}
