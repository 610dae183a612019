package gates

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
	"github.com/georefresh/georefresh/workflows"
)

func TestApprovingAMassDeleteOverturnsNoRejection(t *testing.T) {
	f := loaded(t, "hold: {min_rows: 10}", "gates: ["+extentGate+"]")
	f.Exec("UPDATE t SET geom = cell(5000, 5001) WHERE id = 1")
	f.held("(1 row: 1)")
	f.decide(sqlc.Reject)
	f.Exec("DELETE FROM t WHERE id > 40")
	f.held("would delete 60 of")
	require.EqualValues(t, 60, f.settle(sqlc.Approve).Deleted)
	require.Equal(t, []string{"1"}, f.letters())
}

func TestARollbackLetsNoRejectedRowIn(t *testing.T) {
	f := loaded(t, "gates: [{type: sum, column: pop, share: 0.2}]")
	before := f.Int("SELECT last_batch FROM georefresh.pipeline")
	f.Exec("UPDATE t SET name = 'undone' WHERE id IN (1, 99)")
	f.Refresh("p")
	f.Exec("UPDATE t SET pop = 100 WHERE id <= 10")
	f.held("the sum of pop")
	f.settle(sqlc.Reject)

	_, err := f.Wait(f.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &before}))
	require.NoError(t, err)
	require.NoError(t, f.runtime.SetPaused(t.Context(), "p", false))
	f.Refresh("p") // by itself, the row 1 would pass the gate
	require.Equal(t, []string{"n1 10", "undone 10"}, f.Texts("SELECT name || ' ' || pop FROM live.t WHERE id IN (1, 99) ORDER BY id"))
	require.Len(t, f.letters(), 10)
}

// A hold drops the plan, and an Apply that is retried after placing one has no error to return.
func TestARepairWhosePlanIsDroppedLeavesTheDrift(t *testing.T) {
	f := loaded(t)
	f.Exec(`DELETE FROM live.t WHERE id = 1;
		CREATE FUNCTION drop_plan() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM georefresh.backlog WHERE id = NEW.id; RETURN NULL; END';
		CREATE TRIGGER drop_plan AFTER UPDATE OF expected_deletes ON georefresh.backlog FOR EACH ROW EXECUTE FUNCTION drop_plan()`)
	require.True(t, f.Verify(workflows.VerifyInput{Pipeline: "p", Repair: true}, "missing 1").Drifting)
	require.True(t, f.status().Verification.Drifting)
}

func TestAWatermarkKeepsTheListingsOfRivalsButNotOfEveryHeldRun(t *testing.T) {
	f := loaded(t, "source: {table: t, capture: watermark, updated_at: updated_at}", "batch: {rows: 60}")
	f.Exec("UPDATE t SET name = 'new'")
	p, err := f.runtime.Find(t.Context(), "p")
	require.NoError(t, err)
	detect := func(at source.Checkpoint, times int) (page source.Page) {
		for range times {
			page, err = p.Capture.Detect(t.Context(), at, p.Config.Batch)
			require.NoError(t, err)
		}
		return page
	}
	winner := detect(p.State.Checkpoint, 1)
	detect(p.State.Checkpoint, 5)
	require.Len(t, detect(winner.Next, 1).Keys, 40, "the pass should go on, and not begin again")

	detect(p.State.Checkpoint, 12)
	require.EqualValues(t, 16*40, f.Int("SELECT sum(cardinality(keys)) FROM georefresh.spool_chunk"))
}
