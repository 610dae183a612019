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
	for name, p := range c.Pipelines {
		refreshes[name], verifications[name] = p.Schedule, p.Verify
	}
	changes, err := s.ApplySchedules(ctx, refreshes)
	if err != nil {
		return changes, err
	}
	more, err := s.ApplyVerifySchedules(ctx, verifications)
	return append(changes, more...), err
}
