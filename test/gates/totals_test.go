package gates

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/sqlc"
	"github.com/georefresh/georefresh/workflows"
)

const sumGate = "{type: sum, column: pop, share: 0.1}"

func TestASumIsJudgedOverTheWholeChange(t *testing.T) {
	f := loaded(t, "batch: {rows: 25}")
	f.configure("batch: {rows: 25}", "gates: ["+sumGate+"]") // a gate that is added later

	f.Exec("UPDATE t SET pop = 13")
	require.Contains(t, f.dryRun().HeldBy[0].Reason, "from 1,000 to 1,300")
	_, err := f.TryRefresh("p") // the first batch is within the share
	f.requireHeld(err, "gate sum:pop: the sum of pop goes from 1,000 to 1,300, and may move by 100")
	f.held("from 1,000 to 1,300") // and the next run lets no further slice through

	f.decide(sqlc.Approve)
	f.Exec("UPDATE t SET pop = 500 WHERE id = 100")
	_, err = f.TryRefresh("p")
	f.requireHeld(err, "to 1,787")
	f.settle(sqlc.Approve)

	f.Exec("UPDATE t SET pop = 'NaN' WHERE id = 1; UPDATE t SET pop = 1e308 WHERE id IN (2, 3); UPDATE t SET name = 'new' WHERE id = 4")
	f.held("pop is NaN, infinite or too large to add up (1 row: 1)", "from 1,787 to 2e+308")
	f.Exec("UPDATE t SET pop = 14 WHERE id = 3") // mended before the rejection
	require.EqualValues(t, 2, f.settle(sqlc.Reject).Updated)
	require.Equal(t, []string{"1", "2"}, f.letters())

	// The total is not read from the target again, so it knows nothing of this until a backfill.
	f.Exec("UPDATE live.t SET pop = 1e6 WHERE id = 50; UPDATE t SET pop = 13 WHERE id < 3; UPDATE t SET pop = 213 WHERE id = 5")
	f.held("from 1,788 to 1,988")
}

func TestTotalsFollowRollbacksAndBackfills(t *testing.T) {
	f := loaded(t, "batch: {rows: 25}", "gates: ["+sumGate+", {type: nulls, column: name, share: 0.1, action: warn}]")
	first := f.status().LastBatch
	f.Exec("UPDATE t SET pop = 30, name = NULL WHERE id <= 20")
	f.held("from 1,000 to 1,400")
	warning := "the share of NULLs in name goes from 0% to 20%, and may rise by 10%"
	require.Contains(t, f.settle(sqlc.Approve).Warnings, "batch 5: gate nulls:name: "+warning)
	require.Contains(t, f.Log(), warning)

	require.NoError(t, f.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &first}).Get(t.Context(), nil))
	require.NoError(t, f.runtime.SetPaused(t.Context(), "p", false))
	f.held("from 1,000 to 1,400")
	f.settle(sqlc.Approve)

	f.Exec("UPDATE t SET pop = pop * 2")
	backfill := workflows.BackfillInput{Pipeline: "p", Where: "id > 20"}
	_, err := f.Wait(f.Start("", workflows.Backfill, backfill))
	f.requireHeld(err, "from 1,400 to 2,200")
	f.decide(sqlc.Approve)
	f.Backfill(backfill)
	require.Empty(t, f.status().Holds)
	f.held("from 2,200 to 2,800")
}

func TestAFollowersTinyBatchesAddUp(t *testing.T) {
	f := loaded(t, "gates: ["+sumGate+", {type: dead_letters, share: 0.1}]")
	run := f.Follow("p")
	f.Exec("UPDATE t SET geom = ST_Point(0, 95, 4326) WHERE id = 9") // all of its batch, and yet too few to judge
	f.Eventually("the letter is filed", func() bool { return len(f.letters()) == 1 })
	for id := range 2 {
		f.Exec("UPDATE t SET pop = 50 WHERE id = $1", id+1)
		f.Eventually("it is applied", func() bool { return f.Int("SELECT pop::int FROM live.t WHERE id = $1", id+1) == 50 })
	}
	f.Exec("UPDATE t SET pop = 50 WHERE id = 3")
	_, err := f.Wait(run)
	f.requireHeld(err, "from 1,000 to 1,120")
	f.held("from 1,000 to 1,120")
	f.settle(sqlc.Approve)
}

func TestSharesOfDeletesAndDeadLetters(t *testing.T) {
	f := loaded(t, "batch: {rows: 20}", "hold: {min_rows: 10}", "gates: [{type: deletes, share: 0.3}, {type: dead_letters, share: 0.2}]")
	f.Exec("DELETE FROM t WHERE id > 69")
	f.held("gate deletes: the change deletes 31 of the layer's 100 rows, which is over 30%")
	f.Exec("INSERT INTO t SELECT 70, 'back', 10, true, cell(70, 71)")
	require.EqualValues(t, 30, f.Refresh("p").Deleted)
	require.Empty(t, f.status().Holds)

	f.Exec("DELETE FROM t WHERE id > 30") // one decision answers both the gate and the hold
	f.held("would delete 40 of the layer's 70 rows", "gate deletes")
	f.settle(sqlc.Approve)

	f.Exec("UPDATE t SET name = 'new', geom = CASE WHEN id <= 5 THEN ST_Point(0, 95, 4326) ELSE geom END WHERE id <= 15")
	f.held("dead letters for 5 of its 15 rows")
	result := f.settle(sqlc.Reject)
	require.Equal(t, []int64{0, 15}, []int64{result.Updated, result.RowsFailed})
}
