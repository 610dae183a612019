package logical

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestTheSlotAdvancesWhileTheTableIsIdle(t *testing.T) {
	f := setup(t, createT+fill(1, 1), "")
	f.refresh(counts{Inserted: 1})
	other := testenv.NewDB(t)
	writeElsewhere := func() (passed func() bool) {
		other.Exec("CREATE TABLE IF NOT EXISTS noise (i int); INSERT INTO noise SELECT generate_series(1, 1000)")
		lsn := other.Text("SELECT pg_current_wal_lsn()")
		return func() bool {
			return f.Text("SELECT confirmed_flush_lsn >= $1::pg_lsn FROM pg_replication_slots WHERE database = current_database()", lsn) == "t"
		}
	}
	passed := writeElsewhere()
	require.Positive(t, *f.status().Lag.RetainedWAL)
	require.False(t, passed(), "status confirms nothing")
	f.refresh(counts{})
	f.Eventually("a run that finds nothing has moved the slot", passed)

	f.Follow("p")
	f.Exec(fill(2, 2))
	f.Eventually("the row has arrived", func() bool { return f.Int("SELECT count(*) FROM live.p") == 2 })
	const (
		holder = "SELECT active_pid FROM pg_replication_slots WHERE database = current_database()"
		stores = "SELECT (position -> 'version')::int FROM georefresh.spool"
	)
	stream, before := f.Text(holder), f.Int(stores)
	for range 2 {
		f.Eventually("the follower has moved the slot", writeElsewhere())
	}
	require.Less(t, f.Int(stores), before+10, "its own writes must not keep it busy")
	require.Equal(t, stream, f.Text(holder), "it keeps one stream")

	// The follower has the slot, and neither a dry run nor remove is kept out.
	_, err := preview.Run(t.Context(), f.runtime(), "p", func(int64) {})
	require.NoError(t, err)
	require.NoError(t, f.find("p").Remove(t.Context()))
	require.Empty(t, f.slots())
	require.Zero(t, f.Int("SELECT (SELECT count(*) FROM pg_publication) + (SELECT count(*) FROM georefresh.spool)"))
}

func TestALargeTransactionIsSpooledOnce(t *testing.T) {
	f := setup(t, createT+fill(1, 1000), "where: id <= 1000")
	f.refresh(counts{Inserted: 1000})
	const rows = 45_000
	f.Exec(fmt.Sprintf("INSERT INTO t (id) SELECT generate_series(1001, %d); DELETE FROM t WHERE id <= 1000", rows))
	ctx, spooled := t.Context(), func() int64 { return f.Int("SELECT head FROM georefresh.spool") }

	// A worker that is cut off in the middle of it leaves no part of it in the spool.
	f.Exec(`
		CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''cut off''; END';
		CREATE TRIGGER cut BEFORE INSERT ON georefresh.spool_parked FOR EACH ROW WHEN (NEW.n = 30) EXECUTE FUNCTION cut()`)
	p := f.find("p")
	_, err := p.Capture.Detect(ctx, p.State.Checkpoint, p.Config.Batch)
	require.ErrorContains(t, err, "cut off")
	require.Positive(t, f.Int("SELECT count(*) FROM georefresh.spool_parked"))
	require.Zero(t, spooled())

	var workers errgroup.Group
	for range 3 {
		p := f.find("p")
		workers.Go(func() error {
			page, err := p.Capture.Detect(ctx, p.State.Checkpoint, config.Batch{Rows: 2, Bytes: 1e6})
			if got := fmt.Sprint(page.Keys, page.More); err == nil && got != "[{1001} {1002}] true" {
				return fmt.Errorf("a worker found %s", got)
			}
			return err
		})
	}
	require.NoError(t, workers.Wait())
	require.EqualValues(t, rows, spooled())
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.spool_parked"))
	require.Contains(t, f.RefreshFails("p"), "held", "the deletes at its end are judged before its first batch")
	require.EqualValues(t, 1000, f.Int("SELECT count(*) FROM live.p_active"))
}

func TestADryRunForetellsAHold(t *testing.T) {
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(createSpot + createT + fill(1, 1000))
	f.Configure("p: {source: {table: t, capture: logical}, target: {table: live.p}, tiles: {maxzoom: 0}, batch: {rows: 500}}")
	f.StartWorker()
	f.Refresh("p")
	f.Exec("UPDATE t SET name = 'twice' WHERE id > 900; DELETE FROM t WHERE id > 200")
	const place = "SELECT (confirmed_flush_lsn, s.*) FROM pg_replication_slots, georefresh.spool s WHERE database = current_database()"
	before := f.Text(place)
	dry, err := preview.Run(t.Context(), f.runtime(), "p", func(int64) {})
	require.NoError(t, err)
	require.Equal(t, &preview.Hold{Deletes: 800, LayerRows: 1000}, dry.Held)
	require.Equal(t, before, f.Text(place))
}

func TestABrokenCaptureIsNamed(t *testing.T) {
	f := setup(t, createT+fill(1, 1), "")
	f.Configure(piped("p", "") + piped("q", ""))
	f.refresh(counts{Inserted: 1})
	slot, publication := f.slots()[0], f.publication()
	for i, c := range []struct{ sql, cause string }{
		{"SELECT pg_drop_replication_slot('" + slot + "')", "the replication slot " + slot + " of public.t is gone"},
		{"DROP PUBLICATION " + publication, "the publication " + publication + " of public.t was dropped"},
		{"ALTER PUBLICATION " + publication + " DROP TABLE t", "public.t was taken out of the publication"},
		{"ALTER PUBLICATION " + publication + " SET TABLE t WHERE (id < 0)", "was altered"},
	} {
		f.Eventually("the slot is free", func() bool {
			return f.Text("SELECT active FROM pg_replication_slots WHERE slot_name = $1", slot) == "f"
		})
		f.Exec(c.sql)
		f.Exec(fill(i+2, i+2))
		require.Contains(t, f.status().LagUnknown, c.cause)
		f.mends(c.cause)
		f.requireConverged()
	}

	// A restored target finds the slot so: moved on by runs that it knows nothing of.
	f.Exec(fill(10, 10))
	f.Exec("SELECT pg_replication_slot_advance($1, pg_current_wal_lsn())", slot)
	f.rereads("is ahead of the state")
	f.Exec(fill(11, 11))
	f.refresh(counts{Inserted: 1})

	// The publication stays for as long as another pipeline reads it.
	f.Refresh("q")
	require.NoError(t, f.find("p").Remove(t.Context()))
	require.Len(t, f.slots(), 1)
	f.Exec(fill(12, 12))
	require.EqualValues(t, 1, f.Refresh("q").Inserted)
}

func TestADBASetsUpARoleWithNoRights(t *testing.T) {
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(createSpot + createT + fill(1, 2))
	role, url := f.NewRole()
	f.DatabaseURL = url
	f.Configure(piped("p", ""))
	report := func() *check.Report {
		r, err := check.Run(t.Context(), f.runtime())
		require.NoError(t, err)
		return r
	}

	found := report()
	require.Regexp(t, "(?s)lacks the right to REPLICATION.*does not own the table", fmt.Sprint(found.Findings))
	require.Empty(t, found.AfterScript().Findings)
	f.Exec(found.Script(""))
	require.Empty(t, f.slots(), "a slot would keep the log until the first run")
	require.Zero(t, report().Count(check.Error))

	f.StartWorker()
	f.refresh(counts{Inserted: 2})
	f.Exec("DELETE FROM t WHERE id = 1")
	f.refresh(counts{Deleted: 1})
	require.Contains(t, report().Script(""), "Nothing is missing")
	require.Equal(t, []string{"t"}, f.Texts("SELECT tablename FROM pg_publication_tables"))

	f.Exec("ALTER ROLE " + role + " NOREPLICATION; UPDATE t SET name = 'x'")
	require.Regexp(t, "ALTER ROLE .* REPLICATION.*rds_replication", f.RefreshFails("p"))
	f.Exec("ALTER ROLE " + role + " REPLICATION; ALTER TABLE t ENABLE ROW LEVEL SECURITY")
	require.Contains(t, f.RefreshFails("p"), "BYPASSRLS")
	require.EqualValues(t, 1, f.Int("SELECT count(*) FROM live.p_active"))

	require.NoError(t, f.find("p").Remove(t.Context()))
	require.Empty(t, f.slots())
	require.Zero(t, f.Int("SELECT count(*) FROM pg_publication"))
}

func TestASetUpThatRemoveOvertakesLeavesNothing(t *testing.T) {
	f := setup(t, createT, "")
	f.refresh(counts{})
	p := f.find("p")
	require.NoError(t, p.Remove(t.Context()))
	err := p.Capture.Install(t.Context())
	require.Empty(t, f.slots())
	require.Zero(t, f.Int("SELECT count(*) FROM pg_publication"))
	require.ErrorContains(t, err, "removed")
}
