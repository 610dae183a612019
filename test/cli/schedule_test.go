package cli

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/rig"
)

// schedule returns the handle of a pipeline's schedule, which is deleted when the test ends.
func (f fixture) schedule(name string) client.ScheduleHandle {
	handle := f.Client.ScheduleClient().GetHandle(context.Background(), "georefresh-"+name)
	f.T.Cleanup(func() { _ = handle.Delete(context.Background()) })
	return handle
}

func (f fixture) describe(handle client.ScheduleHandle) *client.ScheduleDescription {
	f.T.Helper()
	found, err := handle.Describe(context.Background())
	if _, gone := errors.AsType[*serviceerror.NotFound](err); !gone {
		require.NoError(f.T, err)
	}
	return found
}

// applySchedules returns what became of each pipeline's schedule.
func (f fixture) applySchedules() map[string]string {
	f.T.Helper()
	actions := map[string]string{}
	for _, change := range report[[]object](f, "schedule", "apply") {
		actions[change["pipeline"].(string)] = change["action"].(string)
	}
	return actions
}

func TestScheduleFiresThenIsUpdatedAndDeleted(t *testing.T) {
	f := loaded(t, 3, "schedule: 1s")
	handle := f.schedule(f.name)
	require.Contains(t, f.run(0, "schedule", "apply").Stdout, "created  georefresh-"+f.name+"  every 1s")
	f.Exec("DELETE FROM t WHERE id = 1")
	f.Eventually("a scheduled run has applied the change", func() bool { return f.activeRows() == 2 })
	require.Contains(t, f.Text("SELECT batch_id FROM live.t WHERE id = 1"), "georefresh-"+f.name+"-20")
	require.Equal(t, map[string]string{f.name: "unchanged"}, f.applySchedules())

	require.NoError(t, handle.Pause(t.Context(), client.SchedulePauseOptions{Note: "for the night"}))
	f.configure("schedule: CRON_TZ=Asia/Tokyo 30 3 * * *")
	requireFields(t, `{"action": "updated", "paused": true}`, report[[]object](f, "schedule", "apply")[0])
	updated := f.describe(handle).Schedule
	require.Equal(t, &client.ScheduleState{Paused: true, Note: "for the night"}, updated.State)
	require.Equal(t, &client.SchedulePolicies{Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: time.Minute}, updated.Policy)
	require.Empty(t, updated.Spec.Intervals)
	require.Equal(t, map[string]string{f.name: "unchanged"}, f.applySchedules())
	require.NoError(t, handle.Unpause(t.Context(), client.ScheduleUnpauseOptions{}))
	require.Equal(t, "18:30:00", f.describe(handle).Info.NextActionTimes[0].UTC().Format(time.TimeOnly))

	f.configure()
	require.Equal(t, map[string]string{f.name: "deleted"}, f.applySchedules())
	require.Nil(t, f.describe(handle))
	require.Equal(t, "[]\n", f.run(0, "schedule", "apply", "--json").Stdout)
}

func TestCronLineWithTwoKindsOfDayMeansEither(t *testing.T) {
	f := setup(t, 0, "schedule: 0 0 13 * fri")
	handle := f.schedule(f.name)
	f.applySchedules()
	next := f.describe(handle).Info.NextActionTimes
	require.NotEmpty(t, next)
	require.WithinDuration(t, time.Now(), next[0], 7*24*time.Hour)
	thirteenths := 0
	for _, at := range next {
		if at = at.UTC(); at.Day() == 13 {
			thirteenths++
		} else {
			require.Equal(t, time.Friday, at.Weekday())
		}
	}
	require.Positive(t, thirteenths)
}

func TestOnlyOwnSchedulesAreTouched(t *testing.T) {
	f := setup(t, 0, "schedule: '@yearly'")
	mine, handmade := f.schedule(f.name), f.schedule(rig.Unique("handmade"))
	f.applySchedules()
	_, err := f.Client.ScheduleClient().Create(t.Context(), client.ScheduleOptions{
		ID: handmade.GetID(), Action: &client.ScheduleWorkflowAction{Workflow: "Backfill", TaskQueue: f.TaskQueue},
	})
	require.NoError(t, err)

	other := fixture{Rig: rig.New(t), name: f.name}
	first := rig.Unique("a")
	other.Configure(pipeline(first, "live.a", "schedule: 1h") + pipeline(f.name, "live.t", "schedule: 1h"))
	require.Contains(t, other.fails(1, "schedule", "apply"), "belongs to the task queue "+f.TaskQueue)
	require.Nil(t, f.describe(f.schedule(first)), "a clash changes nothing")
	other.configure()
	require.Empty(t, other.applySchedules())
	requireFields(t, `{"schedule_removed": false}`, report[object](other, "remove", f.name, "--yes"))
	require.NotNil(t, f.describe(mine))

	f.Configure(pipeline("renamed", "live.t"))
	f.Eventually("Temporal lists the schedule whose pipeline is gone", func() bool { return f.applySchedules()[f.name] == "deleted" })
	require.Nil(t, f.describe(mine))
	require.NotNil(t, f.describe(handmade))
}
