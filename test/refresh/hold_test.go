package refresh

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	pipelines "github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/workflows"
)

// layer has 2,000 rows, in batches that are each far below the hold's share.
func layer(t *testing.T, source string) fixture {
	t.Helper()
	f := setup(t, fill(1, 2000), source+", where: name <> 'gone'", "batch: {rows: 400}", "tiles: {maxzoom: 4}")
	f.Refresh("p")
	return f
}

func (f fixture) requireHeld(says string, active int64) {
	f.T.Helper()
	_, err := f.TryRefresh("p")
	failure, _ := errors.AsType[*temporal.ApplicationError](err)
	require.NotNil(f.T, failure, "the run should be held")
	require.Equal(f.T, workflows.ErrorHeld, failure.Type())
	require.Contains(f.T, failure.Message(), says)
	require.Equal(f.T, active, f.Int("SELECT count(*) FROM live.t_active"))
}

func (f fixture) decide(decision string) {
	f.with(func(_ *pipelines.Runtime, p *pipelines.Pipeline) error {
		decided, err := p.Decide(f.T.Context(), decision)
		require.Len(f.T, decided, 1)
		return err
	})
}

func TestAMassDeleteIsJudgedAsAWhole(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := layer(t, source)
		f.Exec("UPDATE t SET name = 'gone' WHERE id <= 1001")
		f.requireHeld("delete 1001 of the layer's 2000 rows", 2000)
		f.requireHeld("georefresh approve p", 2000)

		f.Exec("UPDATE t SET name = 'back' WHERE id = 1") // exactly half is not over half
		require.EqualValues(t, 1000, f.Refresh("p").Deleted)
		require.Zero(t, f.Int("SELECT count(*) FROM georefresh.hold"))
	})
}

func TestAnApprovalIsReadAfreshAndUsedOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := layer(t, source)
		f.Exec("UPDATE t SET name = 'gone' WHERE id <= 1500")
		f.requireHeld("1500", 2000)
		f.decide("approve")
		f.Exec("UPDATE t SET name = 'back' WHERE id <= 100")
		require.EqualValues(t, 1400, f.Refresh("p").Deleted)

		f.Exec("UPDATE t SET name = 'back'")
		f.Refresh("p")
		f.Exec("UPDATE t SET name = 'gone' WHERE id <= 1500")
		f.requireHeld("1500", 2000)
	})
}

func TestAnApprovalDoesNotCoverALaterSurprise(t *testing.T) {
	f := setup(t, fill(1, 100), byTrigger, "hold: {min_rows: 10}")
	f.Refresh("p")
	f.Exec("DELETE FROM t WHERE id <= 60")
	f.requireHeld("60 of", 100)
	f.decide("approve")
	f.Exec("DELETE FROM t")
	f.requireHeld("100 of", 100)
}

func TestARejectedDeleteKeepsItsRowAndTheRestGoesOn(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := layer(t, source)
		open := f.Begin() // makes a watermark read the rejected rows again
		exec(t, open, fill(3000, 3000))
		f.Exec("UPDATE t SET name = CASE WHEN id <= 1500 THEN 'gone' ELSE 'new' END WHERE id <= 1510")
		f.requireHeld("1500", 2000)
		f.decide("reject")
		result := f.Refresh("p")
		require.Equal(t, []int64{0, 10, 1500}, []int64{result.Deleted, result.Updated, result.RowsFailed})
		require.Contains(t, f.Text("SELECT reason || (payload ->> 'name') FROM georefresh.dead_letter WHERE key = '{7}'"), "rejected, as one of 1500 in a layer of 2000 rowsn7")
		f.refresh(counts{})

		f.Exec("UPDATE t SET name = 'back' WHERE id = 7")
		f.refresh(counts{Batches: 1, Updated: 1})
		require.Equal(t, "(2000,1499)", f.Text("SELECT ((SELECT count(*) FROM live.t_active), (SELECT count(*) FROM georefresh.dead_letter))"))
	})
}

func TestATruncateIsHeldUntilTheRowsAreBack(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := layer(t, source)
		f.Exec("CREATE TABLE backup AS TABLE t; TRUNCATE t")
		f.requireHeld("delete 2000 of the layer's 2000 rows", 2000)
		f.Exec("INSERT INTO t SELECT * FROM backup WHERE id <= 500")
		f.requireHeld("delete 1500 of", 2000)

		f.Exec("INSERT INTO t SELECT * FROM backup WHERE id > 501")
		result := f.Refresh("p")
		require.Equal(t, []int64{1, 1999}, []int64{result.Deleted, result.Unchanged})
		require.Zero(t, f.Int("SELECT count(*) FROM georefresh.hold"))
		f.requireConverged()
	})
}

func TestAHeldBackfillDoesNotStopRefreshes(t *testing.T) {
	f := layer(t, byWatermark)
	f.Exec("DELETE FROM t WHERE id > 100")
	_, err := f.Wait(f.Start("", workflows.Backfill, workflows.BackfillInput{Pipeline: "p"}))
	require.ErrorContains(t, err, "delete 1900 of")
	f.Exec(fill(5000, 5000))
	f.refresh(counts{Batches: 1, Inserted: 1})

	f.decide("approve")
	require.EqualValues(t, 1900, f.backfill().Deleted)
	f.requireConverged()
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.hold"))
}

func TestASmallLayerIsNeverHeld(t *testing.T) {
	f := setup(t, fill(1, 999), byTrigger, "tiles: {maxzoom: 4}")
	f.Refresh("p")
	f.Exec("DELETE FROM t")
	f.refresh(counts{Batches: 1, Deleted: 999})
}

func TestATruncateBetweenDetectAndTransformDeletesNothing(t *testing.T) {
	f := layer(t, byTrigger)
	f.Exec("UPDATE t SET name = 'new' WHERE id <= 300")
	// Transform needs this table, and Detect does not.
	gate := f.Begin()
	exec(t, gate, "LOCK TABLE georefresh.stage")
	truncate := f.Begin()
	run := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	f.Eventually("Detect is through", func() bool { return f.Int("SELECT count(*) FROM georefresh.change") == 1 })
	f.Eventually("the source is truncated", func() bool {
		// Transform may hold the source already. Its next attempt reads it again.
		f.Exec("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE relation = 't'::regclass AND pid <> pg_backend_pid() AND mode = 'AccessShareLock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
		_, err := truncate.Exec(t.Context(), "SAVEPOINT s; SET LOCAL lock_timeout = 50; TRUNCATE t")
		if err != nil {
			exec(t, truncate, "ROLLBACK TO s")
		}
		return err == nil
	})
	require.NoError(t, truncate.Commit(t.Context()))
	require.NoError(t, gate.Rollback(t.Context()))

	_, err := f.Wait(run)
	require.ErrorContains(t, err, "delete 2000 of")
	require.EqualValues(t, 2000, f.Int("SELECT count(*) FROM live.t_active"))
}

func TestRejectedDeletesStayUntilABackfillAsksAgain(t *testing.T) {
	f := setup(t, fill(1, 20), byTrigger, "hold: {min_rows: 10}")
	f.Refresh("p")
	f.Exec("DELETE FROM t WHERE id <= 11")
	f.requireHeld("11 of", 20)
	f.decide("reject")
	f.Exec(fill(21, 30)) // so that they are no longer half of the layer
	f.Refresh("p")
	f.Exec("VACUUM FULL t")
	f.refresh(counts{Batches: 1, Unchanged: 19})

	_, err := f.Wait(f.Start("", workflows.Backfill, workflows.BackfillInput{Pipeline: "p"}))
	require.ErrorContains(t, err, "delete 11 of the layer's 30 rows")
	f.decide("approve")
	require.EqualValues(t, 11, f.backfill().Deleted)
	require.Empty(t, f.letters())
}

func TestQueuedKeysDoNotSlipPastTheHold(t *testing.T) {
	f := setup(t, fill(1, 20), byTrigger, "hold: {min_rows: 10}", "batch: {rows: 2}")
	f.Refresh("p")
	// A backfill ends by reading the queue, and does not look at the capture.
	f.Exec("INSERT INTO georefresh.queue SELECT p.id, ARRAY[t.id]::text, true, 0 FROM t, georefresh.pipeline p; DELETE FROM t")
	require.Zero(t, f.Backfill(workflows.BackfillInput{Pipeline: "p", Where: "false"}).Deleted)
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.queue"))
	f.requireHeld("20 of", 20)
}
