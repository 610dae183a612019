package starter

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/workflows"
)

// Verify is [Starter.Refresh] for [workflows.Verify]. Drift is no error.
func (s *Starter) Verify(ctx context.Context, in workflows.VerifyInput, o Options) (workflows.VerifyResult, error) {
	covers := scope{Pipeline: in.Pipeline, Repair: in.Repair}
	return run[workflows.VerifyResult](ctx, s, job{name: "verify", workflowType: verifyType, input: in, scope: covers}, o)
}

// VerifySchedule is the Schedule on which a pipeline is verified, and whether those runs Repair.
type VerifySchedule = config.Verify

// ApplyVerifySchedules is [Starter.ApplySchedules] for the schedules "georefresh-NAME.verify".
func (s *Starter) ApplyVerifySchedules(ctx context.Context, wanted map[string]VerifySchedule) ([]ScheduleChange, error) {
	bookings := map[string]booking{}
	for pipeline, v := range wanted {
		v.Schedule.Follow = false
		bookings[pipeline] = booking{Schedule: v.Schedule, input: workflows.VerifyInput{Pipeline: pipeline, Repair: v.Repair}, repair: v.Repair}
	}
	return s.verifications().apply(ctx, bookings)
}

func (s *Starter) verifications() timetable {
	return timetable{s, "verification", verifyType, ".verify"}
}
