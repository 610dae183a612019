// Package schedule makes Temporal's schedules match a configuration.
package schedule

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/starter"
)

// Apply applies the schedules of every kind. With an error, it returns the changes that it had made by then.
func Apply(ctx context.Context, s *starter.Starter, c *config.Config) ([]starter.ScheduleChange, error) {
	refreshes, verifications := map[string]starter.Schedule{}, map[string]starter.VerifySchedule{}
	maintenances := map[string]starter.Schedule{}
	for name, p := range c.Pipelines {
		refreshes[name], verifications[name], maintenances[name] = p.Schedule, p.Verify, p.Maintain.Schedule
	}
	changes, err := s.ApplySchedules(ctx, refreshes)
	if err != nil {
		return changes, err
	}
	more, err := s.ApplyVerifySchedules(ctx, verifications)
	if changes = append(changes, more...); err != nil {
		return changes, err
	}
	more, err = s.ApplyMaintainSchedules(ctx, maintenances)
	return append(changes, more...), err
}
