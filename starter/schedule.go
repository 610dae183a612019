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

func scheduleID(pipeline string) string { return schedulePrefix + pipeline }

// ApplySchedules makes Temporal's schedules "georefresh-NAME" match those given,
// by pipeline name, and deletes this task queue's others. If a name that it needs
// is taken by a schedule that is not its own, it changes nothing. With an error,
// it returns the changes that it had made by then.
//
// Temporal's list of schedules lags by a moment. A pipeline given with the zero
// Schedule is looked up by name, and so does not depend on that list.
func (s *Starter) ApplySchedules(ctx context.Context, wanted map[string]Schedule) ([]ScheduleChange, error) {
	pipelines, err := s.listScheduled(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing Temporal's schedules: %w", err)
	}
	pipelines = slices.AppendSeq(pipelines, maps.Keys(wanted))
	slices.Sort(pipelines)
	pipelines = slices.Compact(pipelines)

	own := map[string]*client.ScheduleDescription{}
	var clashes []error
	for _, pipeline := range pipelines {
		found, err := s.findSchedule(ctx, pipeline)
		if err != nil {
			return nil, err
		} else if found == nil {
			continue
		}
		if clash := s.clash(pipeline, found); clash == "" {
			own[pipeline] = found
		} else if !wanted[pipeline].IsZero() {
			clashes = append(clashes, fmt.Errorf("the schedule %[1]s exists already, and %[2]s; rename the pipeline, "+
				"use another Temporal namespace, or run `temporal schedule delete --schedule-id %[1]s`", scheduleID(pipeline), clash))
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
		action, err := s.applySchedule(ctx, pipeline, want, have)
		if err != nil {
			return changes, fmt.Errorf("applying the schedule %s: %w", scheduleID(pipeline), err)
		}
		changes = append(changes, ScheduleChange{
			ID: scheduleID(pipeline), Pipeline: pipeline, Action: action, Schedule: want.String(),
			Paused: have != nil && !want.IsZero() && have.Schedule.State.Paused,
		})
	}
	return changes, nil
}

// listScheduled returns the NAME of every schedule "georefresh-NAME", whoever owns it.
func (s *Starter) listScheduled(ctx context.Context) (pipelines []string, err error) {
	list, err := s.client.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	if err != nil {
		return nil, err
	}
	for list.HasNext() {
		entry, err := list.Next()
		if err != nil {
			return nil, err
		}
		if pipeline, ok := strings.CutPrefix(entry.ID, schedulePrefix); ok {
			pipelines = append(pipelines, pipeline)
		}
	}
	return pipelines, nil
}

func (s *Starter) schedule(ctx context.Context, pipeline string) client.ScheduleHandle {
	return s.client.ScheduleClient().GetHandle(ctx, scheduleID(pipeline))
}

// findSchedule returns nil if there is no schedule of the pipeline's name.
func (s *Starter) findSchedule(ctx context.Context, pipeline string) (*client.ScheduleDescription, error) {
	found, err := s.schedule(ctx, pipeline).Describe(ctx)
	if isNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the schedule %s: %w", scheduleID(pipeline), err)
	}
	return found, nil
}

// clash says why a schedule of the pipeline's name is somebody else's, or "" if it is not.
func (s *Starter) clash(pipeline string, found *client.ScheduleDescription) string {
	action, ok := found.Schedule.Action.(*client.ScheduleWorkflowAction)
	if ok && action.TaskQueue != s.taskQueue {
		return "belongs to the task queue " + action.TaskQueue
	}
	if scopeOf(found).Pipeline != pipeline {
		return "starts something other than a refresh of " + pipeline
	}
	return ""
}

// scopeOf returns the input of a schedule's refresh, and nothing if it starts something else.
func scopeOf(schedule *client.ScheduleDescription) (input scope) {
	if action, ok := schedule.Schedule.Action.(*client.ScheduleWorkflowAction); ok && action.Workflow == refreshType && len(action.Args) == 1 {
		if payload, encoded := action.Args[0].(*common.Payload); encoded && converter.GetDefaultDataConverter().FromPayload(payload, &input) == nil {
			return input
		}
	}
	return scope{}
}
