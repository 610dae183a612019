package faults

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
)

func TestSeveralFirstRunsAtOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		f := setup(t, s, 50)
		f.Exec("DROP SCHEMA live CASCADE")
		g := f.shut(inTransform, 25)
		var runs []client.WorkflowRun
		for range 6 {
			runs = append(runs, f.startRefresh())
		}
		f.startWorker("a") // only now, so that all the runs begin together
		f.startWorker("b")
		g.await()
		f.Eventually("all runs but one wait for its baseline", func() bool {
			waiting := 0
			for _, run := range runs {
				require.True(t, f.isRunning(run), "a run has ended before the baseline")
				waiting += min(1, len(f.events(run, enums.EVENT_TYPE_TIMER_STARTED)))
			}
			return waiting == len(runs)-1
		})
		g.open()

		var loaded []counts
		for _, run := range runs {
			if result := f.finish(run); result.Batches > 0 {
				loaded = append(loaded, countsOf(result))
			} else {
				require.EqualValues(t, 5, result.LastBatch)
			}
		}
		require.Equal(t, []counts{{Batches: 5, Inserted: 50}}, loaded)
		require.EqualValues(t, 1, f.Int("SELECT generation FROM georefresh.pipeline"), "one baseline fell due")
		require.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.definition"))
		require.EqualValues(t, 2, f.Int("SELECT count(*) FROM pg_index WHERE indrelid = 'live.t'::regclass"))
		f.requireConverged()

		f.rename(1, 5)
		require.Equal(t, counts{Batches: 1, Updated: 5}, countsOf(f.Refresh("p")))
		f.requireConverged()
		f.requireTotals()
	})
}
