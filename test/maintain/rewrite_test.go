package maintain

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/georefresh/georefresh/workflows"
)

func TestViewportReadsFewerPagesAndNothingElseChanges(t *testing.T) {
	rows := 4000
	if text := os.Getenv("GEOREFRESH_TEST_PARTITION"); text != "" {
		var err error
		rows, err = strconv.Atoi(text)
		require.NoError(t, err)
	}
	f := setup(t, rows)
	f.Exec("INSERT INTO pings VALUES (0, now(), 'open', ST_Point(10, 50, 4326))")
	f.load("")
	f.Exec("SELECT pg_stat_reset_single_table_counters('live.pings'::regclass)") // as if it had never been analysed
	const all = "SELECT md5(string_agg(p::text, '' ORDER BY id)) FROM live.pings p"
	before, batch := f.Text(all), f.Int("SELECT last_batch FROM georefresh.pipeline")

	result := f.maintain("")
	require.Empty(t, result.Left)
	require.Empty(t, result.Warnings)
	require.Contains(t, of("analyze", result.Done), "live.pings")
	require.Contains(t, of("vacuum", result.Done), first)
	rewrites := of("rewrite", result.Done)
	require.Len(t, rewrites, 1, "today's partition is open")
	v := rewrites[first].Viewport
	t.Logf("%+v", v)
	require.Less(t, 2*v.PagesAfter, v.PagesBefore)
	require.Equal(t, v.Rows, f.Int("SELECT count(*) FROM "+first+" WHERE geom && ST_MakeEnvelope($1, $2, $3, $4, 4326)", v.Box[0], v.Box[1], v.Box[2], v.Box[3]))

	require.Equal(t, before, f.Text(all))
	require.Equal(t, batch, f.Int("SELECT last_batch FROM georefresh.pipeline"))
	require.Empty(t, f.leftovers())
	require.Positive(t, f.Int("SELECT count(*) FROM pg_stats WHERE schemaname = 'live' AND tablename = 'pings' AND inherited"))
	require.Empty(t, of("rewrite", f.maintain("").Done))
	require.False(t, f.Verify(workflows.VerifyInput{Pipeline: f.name}).ChecksumOff)
}

func TestLateWritesSurviveAndReadersSeeTheirRows(t *testing.T) {
	const rows = 200
	f := setup(t, rows)
	f.load("below:\n\tsource: {table: live.pings}\n\ttarget: {table: live.below}")
	f.Refresh("below")

	polling, stop := context.WithCancel(t.Context())
	defer stop()
	var reader errgroup.Group
	reader.Go(func() error {
		for ; polling.Err() == nil; time.Sleep(20 * time.Millisecond) {
			var seen int
			if err := f.Pool.QueryRow(t.Context(), "SELECT count(*) FROM live.pings WHERE id > 0").Scan(&seen); err != nil {
				return err
			} else if seen != rows {
				return fmt.Errorf("a reader saw %d rows", seen)
			}
		}
		return nil
	})

	// While the copy is made, Apply writes. A lost connection costs a retry.
	oldest, gate := f.open(snapshot), f.stall(first)
	run := f.start("")
	lost := f.awaitSession(stalled)
	require.Zero(t, f.Int("SELECT count(*) FROM pg_locks WHERE pid = $1 AND relation = 'live.pings'::regclass", lost), "retention needs the parent")
	f.Exec("SELECT pg_terminate_backend($1::integer)", lost)
	f.awaitSession(fmt.Sprintf("%s AND pid <> %d", stalled, lost))
	f.Exec("UPDATE pings SET note = 'late' WHERE id = 1; DELETE FROM pings WHERE id = 2")
	require.EqualValues(t, 2, f.Refresh(f.name).RowsProcessed)
	require.Contains(t, f.maintain("").Warnings[0], "another run is maintaining")
	f.end(gate)

	f.awaitWaiting(fmt.Sprint("the process ", oldest.Conn().PgConn().PID()))
	require.Equal(t, rows, f.count(oldest))

	// A row that comes and goes leaves the copy equal to the partition, but for the snapshot in between.
	f.Exec("INSERT INTO live.pings (id, at) VALUES (-1, '2020-01-01Z')")
	between := f.open(snapshot)
	f.Exec("DELETE FROM live.pings WHERE id = -1")
	f.end(oldest)
	f.awaitWaiting(fmt.Sprint("the process ", between.Conn().PgConn().PID()))
	require.Equal(t, rows+1, f.count(between))

	// Somebody else writes to the partition itself, when the swap has all but begun.
	batch := f.open("SELECT pg_advisory_xact_lock(1735552870, id) FROM georefresh.pipeline")
	f.end(between)
	f.awaitSession("wait_event = 'advisory'")
	f.Exec("UPDATE " + first + " SET note = 'last' WHERE id = 3; UPDATE pings SET note = 'last' WHERE id = 3")
	f.end(batch)

	require.Contains(t, of("rewrite", f.wait(run).Done), first)
	stop()
	require.NoError(t, reader.Wait())
	f.requireInStep()
	require.Empty(t, f.leftovers())

	// A pipeline that reads the target has had those writes pending through the swap, and its trigger is on the copy.
	for _, note := range []string{"after", "later"} {
		f.Exec("UPDATE pings SET note = $1 WHERE id = 4", note)
		f.Refresh(f.name)
		f.Refresh("below")
		f.RequireSame("TABLE pings", "SELECT id, at, note, geom FROM live.below_active")
	}
}

func TestRewriteGivesWayAndLeavesNothingBehind(t *testing.T) {
	f := setup(t, 50)
	f.load("")
	const oid = "SELECT '" + first + "'::regclass::oid"
	original := f.Text(oid)

	holder := f.open("LOCK TABLE ONLY live.pings IN ACCESS SHARE MODE")
	run := f.start("")
	f.awaitSession("wait_event = 'relation'")
	queued := f.open("SET LOCAL lock_timeout = '20s'")
	require.Equal(t, 50, f.count(queued), "a reader gets past the swap that waits")
	f.end(queued)
	f.awaitWaiting("gives way")
	require.NotEmpty(t, f.leftovers())
	require.NoError(t, f.Client.CancelWorkflow(t.Context(), run.GetID(), ""))
	require.ErrorContains(t, run.Get(t.Context(), nil), "canceled")
	require.Empty(t, f.leftovers())
	require.Equal(t, original, f.Text(oid))
	f.end(holder)

	// A run whose budget ends leaves its copy to the next, which notices what has been altered meanwhile.
	old := f.open(snapshot)
	var left workflows.MaintainResult
	f.Eventually("the copy is made", func() bool {
		left = f.maintain("1s")
		return f.Text("SELECT to_regclass('georefresh.rewrite_1_copy')") != ""
	})
	require.True(t, left.OutOfBudget)
	require.Equal(t, "waiting", of("rewrite", left.Left)[first].State)
	f.end(old)
	f.Exec(`
		ALTER TABLE live.pings ADD extra integer DEFAULT 7; CREATE INDEX on_extra ON ` + first + ` (extra);
		TRUNCATE ` + first + `; INSERT INTO live.pings (id, at, note, geom) TABLE pings LIMIT 9`)
	require.Contains(t, of("rewrite", f.maintain("").Done), first)
	require.NotEqual(t, original, f.Text(oid))
	require.EqualValues(t, 9*7, f.Int("SELECT sum(extra) FROM live.pings"))
	require.Equal(t, "live.on_extra", f.Text("SELECT to_regclass('live.on_extra')"))
}

func TestAPartitionIsDroppedWhileItIsCopied(t *testing.T) {
	f := setup(t, 50)
	f.load("")
	old, gate := f.open(snapshot), f.stall(first)
	run := f.start("")
	f.awaitSession(stalled)
	f.configure("1d, keep: 30d", "")
	require.Contains(t, f.Refresh(f.name).Warnings[0], "is put off")
	f.end(gate)

	f.awaitWaiting("older snapshot")
	require.NoError(t, f.Client.TerminateWorkflow(t.Context(), run.GetID(), "", "so that no run tidies up"))
	f.Eventually("the partition is dropped", func() bool { return len(f.Refresh(f.name).Warnings) == 0 })
	require.Zero(t, f.Int("SELECT count(*) FROM live.pings"))
	require.Empty(t, f.leftovers(), "its rows go with it")
	f.end(old)
}
