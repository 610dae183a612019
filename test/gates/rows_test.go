package gates

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/sqlc"
)

const extentGate = "{type: extent, bbox: [0, 0, 1, 1]}"

func TestAFirstLoadMeetsTheGates(t *testing.T) {
	f := setup(t, "batch: {rows: 25}", "gates: ["+extentGate+", {type: overlaps}, "+sumGate+"]")
	f.Exec("UPDATE t SET geom = cell(5000 + id, 5001 + id) WHERE id IN (1, 30, 60, 99)")
	_, err := f.TryRefresh("p")
	f.requireHeld(err, "the geometry leaves the extent 0, 0, 1, 1 (4 rows: 1, 30, 60, 99)")
	f.settle(sqlc.Reject)
	require.Equal(t, []string{"1", "30", "60", "99"}, f.letters())

	f.Exec("UPDATE t SET geom = cell(10, 11.5) WHERE id = 10; UPDATE t SET geom = cell(11.5, 12) WHERE id = 11")
	require.Empty(t, f.dryRun().HeldBy, "a border that moves is no overlap")
	f.Refresh("p")

	f.Exec("UPDATE t SET geom = cell(20, 21.5) WHERE id = 20")
	overlap := "shapes overlap, such as 20 and 21 by 6,196.07 m² (1 row: 20)"
	require.Equal(t, overlap, f.dryRun().HeldBy[0].Reason)
	f.held(overlap)
	f.decide(sqlc.Approve)
	f.Exec("UPDATE t SET geom = cell(40, 41.5) WHERE id = 40")
	f.held("(1 row: 40)")
	f.settle(sqlc.Reject) // which leaves the approval standing
	require.Equal(t, []string{"1", "30", "40", "60", "99"}, f.letters())

	f.Exec("UPDATE t SET geom = cell(20.5, 21.5) WHERE id = 20") // an old overlap that does not grow
	require.EqualValues(t, 1, f.Refresh("p").Updated)
}

func TestTheSlowPathIsNoWayRound(t *testing.T) {
	f := loaded(t, "hold: {min_rows: 10}", "gates: ["+extentGate+"]")
	f.configure("hold: {min_rows: 10}", "gates: ["+extentGate+"]", "transform: {slow: {vertices: 4}}")
	f.Exec("UPDATE t SET geom = cell(5000, 5001) WHERE id = 1")
	f.held("(1 row: 1)")
	f.Exec("UPDATE t SET geom = ST_Point(0, 0, 4326) WHERE id = 2")
	f.held("(1 row: 1)") // the later change waits behind the queue
	f.settle(sqlc.Approve)

	f.Exec("UPDATE t SET is_active = false WHERE id > 49")
	f.held("would delete 51 of the layer's 100 rows")
	require.EqualValues(t, 51, f.settle(sqlc.Reject).RowsFailed)

	// These turn inactive while they wait, and the backfill's end reads the queue first.
	f.Exec(`UPDATE t SET is_active = true;
		INSERT INTO georefresh.queue (pipeline_id, key, slow, stage, was_active) SELECT p.id, ARRAY[t.id]::text, true, 0, true FROM t, georefresh.pipeline p;
		UPDATE t SET is_active = false WHERE id > 40`)
	require.Zero(t, f.backfill("false").Deleted)
	f.held("would delete 60 of")
	require.EqualValues(t, 60, f.settle(sqlc.Approve).Deleted)
}

func TestARejectedRowThatIsReadAgainStaysRejected(t *testing.T) {
	f := loaded(t, "source: {table: t, capture: watermark, updated_at: updated_at}", "gates: [{type: extent, bbox: [170, -1, 1, 1]}]")
	f.Exec("UPDATE t SET geom = cell(175000, 175001) WHERE id = 1; UPDATE t SET geom = cell(5000, 5001) WHERE id = 2")
	f.held("(1 row: 2)")
	f.settle(sqlc.Reject)
	require.Zero(t, f.Refresh("p").Batches)
	require.Contains(t, f.Text("SELECT reason FROM georefresh.dead_letter"), "rejected at the gate extent: the geometry leaves")

	f.Exec("UPDATE t SET geom = cell(2, 3) WHERE id = 2")
	f.Refresh("p")
	require.Empty(t, f.letters())
}
