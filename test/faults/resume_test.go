package faults

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
)

// interruptedAt is a row of the third of five ranges, which go one at a time.
const interruptedAt = 25

// requireResumed requires that the five ranges made five batches in all. A range
// that was applied again would have made one more, of unchanged rows.
func (f *fixture) requireResumed(batchesBefore int64) {
	f.T.Helper()
	require.Equal(f.T, batchesBefore+5, f.lastBatch())
	require.Zero(f.T, f.Int("SELECT sum(unchanged)::bigint FROM georefresh.batch"))
}

func (f *fixture) terminate(run client.WorkflowRun) {
	f.T.Helper()
	require.NoError(f.T, f.Client.TerminateWorkflow(f.T.Context(), run.GetID(), "", "a test"))
}

func TestBaselineResumesAfterAKill(t *testing.T) {
	f := setup(t, settings{parallel: 1}, 50)
	doomed := f.spawn("doomed")
	g := f.shut(inApply, interruptedAt)
	run := f.startRefresh()
	g.await()
	require.NoError(t, doomed.Kill())
	require.EqualValues(t, 2, f.lastBatch())
	g.open()
	f.startWorker("other")

	require.Equal(t, counts{Batches: 5, Inserted: 50}, countsOf(f.finish(run)))
	f.requireResumed(0)
	f.requireSound()
}

func TestBackfillResumesAfterAKill(t *testing.T) {
	f := setup(t, settings{parallel: 1}, 50)
	doomed := f.spawn("doomed")
	f.Refresh("p")
	f.rename(1, 50)
	g := f.shut(inApply, interruptedAt)
	run := f.startBackfill()
	g.await()
	require.NoError(t, doomed.Kill())
	g.open()
	f.startWorker("other")

	require.Equal(t, counts{Batches: 5, Updated: 50}, countsOf(f.finish(run)))
	f.requireResumed(5)
	f.requireSound()
}

func TestBaselineResumesAfterItsWorkflowIsTerminated(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*fixture) client.WorkflowRun{"refresh": (*fixture).startRefresh, "backfill": (*fixture).startBackfill} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, settings{parallel: 1}, 50)
			f.startWorker("w")
			g := f.shut(inTransform, interruptedAt)
			run := start(f)
			g.await()
			f.terminate(run)
			require.EqualValues(t, 2, f.lastBatch())
			g.open()

			f.finish(start(f))
			f.requireResumed(0)
			f.requireSound()
		})
	}
}

// A new backfill answers for the whole source as it is then, so it reads every range.
func TestBackfillAfterATerminatedOneWritesOnlyWhatIsLeft(t *testing.T) {
	f := setup(t, settings{parallel: 1}, 50)
	f.startWorker("w")
	f.Refresh("p")
	f.rename(1, 50)
	g := f.shut(inTransform, interruptedAt)
	run := f.startBackfill()
	g.await()
	f.terminate(run)
	f.Eventually("the range has ended with its parent", func() bool { return len(g.waiting()) == 0 })
	g.open()

	require.Equal(t, counts{Batches: 5, Updated: 30, Unchanged: 20}, countsOf(f.finish(f.startBackfill())))
	f.requireSound()
}
