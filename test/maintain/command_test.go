package maintain

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/workflows"
)

// run requires a command to end with a status, and returns all that it has printed.
func (f fixture) run(status int, args ...string) string {
	f.T.Helper()
	out := f.CLI(args...)
	require.Equal(f.T, status, out.Status, "georefresh %v:\n%s%s", args, out.Stdout, out.Stderr)
	return out.Stdout + out.Stderr
}

func TestChoreThatNeverFitsIsNamedAndStarvesNoOther(t *testing.T) {
	f := setup(t, 10)
	f.insert(11, 20, "2020-01-02")
	f.load("\tmaintain: {schedule: 0 3 1 1 *, budget: 1s}")
	schedule := f.Client.ScheduleClient().GetHandle(t.Context(), "georefresh-"+f.name+".maintain")
	t.Cleanup(func() { _ = schedule.Delete(context.Background()) })
	require.Contains(t, f.run(0, "schedule", "apply"), "created  georefresh-"+f.name+".maintain  0 3 1 1 *")
	require.Contains(t, f.run(2, "maintain", f.name, "--budget", "soon"), "from 1s to 12h")
	require.ErrorContains(t, f.start("0s").Get(t.Context(), nil), "from 1s to 12h")

	f.stall(second)
	f.Eventually("the later partition proves too long", func() bool { return of("rewrite", f.maintain("").Left)[second].State == "too_long" })
	require.Empty(t, f.leftovers())
	// A busy machine needs more than a second for the other too, so this one rests as if it had had a minute.
	f.Exec("UPDATE georefresh.chore SET overran = '1 min' WHERE kind = 'rewrite' AND object = $1", second)
	out := f.run(0, "maintain", f.name, "--budget", "1m")
	require.Regexp(t, `done +rewrite +`+first+` .* a viewport of 1 row read`, out)
	require.Contains(t, out, "the rewrite of "+second+" is not done: it takes longer than the whole budget of 1s")
	require.Regexp(t, `(?s)maintained .* 1 chore left.*1 chore cannot be done`, f.run(0, "status", f.name))

	f.run(0, "pause", f.name)
	var paused workflows.MaintainResult
	require.NoError(t, json.Unmarshal([]byte(f.CLI("maintain", f.name, "--json").Stdout), &paused))
	require.True(t, paused.Paused)
	f.run(0, "resume", f.name)

	// A larger budget takes it up again, and remove does not wait for it.
	run := f.start("1h")
	f.awaitSession(stalled)
	f.run(0, "remove", f.name, "--yes")
	require.ErrorContains(t, run.Get(t.Context(), nil), "removed")
	require.Empty(t, f.leftovers())
	f.requireInStep()
	_, err := schedule.Describe(t.Context())
	require.Error(t, err)
	require.Contains(t, f.maintain("").Warnings[0], "until its baseline is done")
}

func TestPlainTargetIsVacuumedAndReindexed(t *testing.T) {
	f := setup(t, 50)
	f.Configure(f.name + `:
	source: {table: pings}
	target: {table: live.pings, history: live.past}
	rollups: [{table: live.totals, measures: {pings: count(*)}}]`)
	f.StartWorker()
	f.Refresh(f.name)
	f.Exec(`
		TRUNCATE live.totals, live.past; -- which makes them tables that have never been analysed
		ALTER TABLE live.pings SET (autovacuum_enabled = off);
		INSERT INTO live.pings (id, at, geom) SELECT -i, now(), ST_Point(i, i, 4326) FROM generate_series(1, 12000) i;
		DELETE FROM live.pings WHERE id < 0; SELECT pg_stat_force_next_flush()`)

	locked := f.open("LOCK TABLE live.past IN SHARE UPDATE EXCLUSIVE MODE")
	result := f.maintain("")
	require.Contains(t, of("vacuum", result.Done), "live.pings")
	require.Contains(t, of("analyze", result.Done), "live.totals")
	require.Contains(t, of("reindex", result.Done), "live.pings_geom_idx")
	require.Equal(t, "blocked", of("analyze", result.Left)["live.past"].State)
	require.Less(t, f.Int("SELECT pg_relation_size('live.pings_geom_idx')"), int64(100_000))
	f.end(locked)
	result = f.maintain("")
	require.Contains(t, of("analyze", result.Done), "live.past")
	require.Empty(t, of("reindex", result.Done))
}
