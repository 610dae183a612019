package refresh

import (
	"testing"

	"github.com/stretchr/testify/require"

	pipelines "github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/workflows"
)

const drift = `
	UPDATE live.t SET name = 'edited' WHERE id IN (2, 22); DELETE FROM live.t WHERE id IN (3, 23);
	DELETE FROM t WHERE id IN (4, 24)`

func TestABackfillConvergesOnTheSource(t *testing.T) {
	f := setup(t, fill(1, 30), byWatermark, "batch: {rows: 7}")
	require.Equal(t, counts{Batches: 5, Inserted: 30}, countsOf(f.backfill()), "with no baseline yet, it makes one")
	f.refresh(counts{})
	checkpoint := f.Text("SELECT checkpoint FROM georefresh.pipeline")

	f.Exec(drift)
	result := f.backfill()
	require.Equal(t, counts{Batches: 5, Inserted: 2, Updated: 2, Deleted: 2, Unchanged: 24}, countsOf(result))
	require.Positive(t, result.CachePurgeCount)
	f.requireConverged()
	require.Equal(t, checkpoint, f.Text("SELECT checkpoint FROM georefresh.pipeline"))
	require.Equal(t, "(28,30)", f.Text("SELECT (active_rows, stored_rows) FROM georefresh.pipeline"))
}

func TestAFilteredBackfillTouchesOnlyItsRows(t *testing.T) {
	t.Parallel()
	for name, in := range map[string]workflows.BackfillInput{
		"where": {Pipeline: "p", Where: "t.id < 10 -- the first few"},
		"bbox":  {Pipeline: "p", BBox: []float64{-171, -81, -169.05, -79}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, fill(1, 30), byWatermark, "target: {table: live.t, srid: 3857}")
			f.Refresh("p")
			f.Exec(drift)
			require.Equal(t, counts{Batches: 2, Inserted: 1, Updated: 1, Deleted: 1, Unchanged: 6}, countsOf(f.Backfill(in)))
			require.Equal(t, []string{"edited", "n24"}, f.Texts("SELECT name FROM live.t_active WHERE id IN (2, 4, 22, 23, 24) AND name <> 'n2' ORDER BY id"))
		})
	}
}

func TestAFilterThatOnlyTheSourceCanAnswer(t *testing.T) {
	f := setup(t, fill(1, 5), byWatermark, "transform: {exclude: [name]}")
	f.Refresh("p")
	result := f.Backfill(workflows.BackfillInput{Pipeline: "p", Where: "name = 'n1'"})
	require.EqualValues(t, 1, result.Unchanged)
	require.Contains(t, result.Warnings[0], "rows that have left the source are not looked for")

	_, err := f.Wait(f.Start("", workflows.Backfill, workflows.BackfillInput{Pipeline: "p", Where: "nope"}))
	require.ErrorContains(t, err, `column "nope" does not exist`)
}

func TestKeysThatTheTargetOrdersOtherwise(t *testing.T) {
	f := setup(t, fill(1, 30), byWatermark, "batch: {rows: 7}", "transform: {types: {id: text}}")
	f.Refresh("p")
	f.Exec("DELETE FROM t WHERE id IN (2, 10, 30)")
	require.EqualValues(t, 3, f.backfill().Deleted)
	f.RequireSame("SELECT id FROM t", "SELECT id FROM live.t_active")
}

func TestAPausedPipelineAppliesNothing(t *testing.T) {
	f := setup(t, fill(1, 1), byTrigger)
	f.Refresh("p")
	pause := func(paused bool) {
		f.with(func(r *pipelines.Runtime, _ *pipelines.Pipeline) error { return r.SetPaused(t.Context(), "p", paused) })
	}
	pause(true)
	f.Exec(fill(2, 2))
	require.True(t, f.refresh(counts{}).Paused)
	require.True(t, f.backfill().Paused)
	f.requireActive("1")
	pause(false)
	require.False(t, f.refresh(counts{Batches: 1, Inserted: 1}).Paused)
}

func TestALongBaselineContinuesAsNew(t *testing.T) {
	// Under this capture, each range has a child of its own.
	f := setup(t, fill(1, 201), byTrigger+", capture: snapshot", "batch: {rows: 1}", "backfill: {parallel: 4}")
	f.refresh(counts{Batches: 201, Inserted: 201})
	first := f.History(workflows.HelperIDs("p", f.Text("SELECT uid FROM georefresh.pipeline"))[0], "")[0]
	require.NotEmpty(t, first.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId())
}
