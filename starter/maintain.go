package starter

import (
	"context"

	"github.com/georefresh/georefresh/workflows"
)

// Maintain is [Starter.Refresh] for [workflows.Maintain]. A chore that is left is no error.
func (s *Starter) Maintain(ctx context.Context, in workflows.MaintainInput, o Options) (workflows.MaintainResult, error) {
	return run[workflows.MaintainResult](ctx, s, job{name: "maintenance", workflowType: maintainType, input: in, scope: scope{Pipeline: in.Pipeline}}, o)
}

// ApplyMaintainSchedules is [Starter.ApplySchedules] for the schedules "georefresh-NAME.maintain".
// Their runs take the budget from the worker's configuration.
func (s *Starter) ApplyMaintainSchedules(ctx context.Context, wanted map[string]Schedule) ([]ScheduleChange, error) {
	bookings := map[string]booking{}
	for pipeline, schedule := range wanted {
		schedule.Follow = false
		bookings[pipeline] = booking{Schedule: schedule, input: workflows.MaintainInput{Pipeline: pipeline}}
	}
	return s.maintenances().apply(ctx, bookings)
}

func (s *Starter) maintenances() timetable {
	return timetable{s, "maintenance", maintainType, ".maintain"}
}
