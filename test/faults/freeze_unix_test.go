//go:build unix

package faults

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
)

// freezeAt starts a refresh of five updates, and stops its worker in the middle of a step.
func (f *fixture) freezeAt(place string) (*os.Process, client.WorkflowRun, gate) {
	f.T.Helper()
	frozen := f.spawn("frozen")
	f.Refresh("p")
	f.rename(1, 5)

	g := f.shut(place, anyRow)
	run := f.startRefresh()
	g.await()
	require.NoError(f.T, frozen.Signal(syscall.SIGSTOP))
	return frozen, run, g
}

func TestAttemptWakesAfterAnotherHasFinished(t *testing.T) {
	t.Parallel()
	for _, place := range []string{inTransform, inApply} {
		t.Run(place, func(t *testing.T) {
			f := setup(t, settings{}, 10)
			frozen, run, g := f.freezeAt(place)
			g.open()
			f.rename(1, 5) // what the frozen attempt has read is now out of date
			stop := f.startWorker("other")

			require.Equal(t, counts{Batches: 1, Updated: 5}, countsOf(f.finish(run)))
			require.Contains(t, f.retried(run), stepAt[place])
			f.Refresh("p")
			stop()
			last := f.lastBatch()

			require.NoError(t, frozen.Signal(syscall.SIGCONT))
			f.Eventually("the woken attempt has ended", func() bool {
				return f.Int(`SELECT count(*) FROM pg_stat_activity
					WHERE datname = current_database() AND application_name = 'frozen' AND state <> 'idle'`) == 0
			})
			require.Zero(t, f.Refresh("p").Batches, "the woken worker works on, and finds nothing to do")
			require.Equal(t, last, f.lastBatch())
			f.requireSound()
		})
	}
}

// The gate keeps the first attempt's transaction alive, so both attempts are under way at once.
func TestAttemptWakesWhileItsRetryWaitsForTheLock(t *testing.T) {
	f := setup(t, settings{}, 10)
	frozen, run, g := f.freezeAt(inApply)
	f.startWorker("other")
	f.Eventually("the retry waits for the pipeline's lock", func() bool {
		return f.Int(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'other' AND wait_event = 'advisory'`) > 0
	})
	g.open()
	require.NoError(t, frozen.Signal(syscall.SIGCONT))

	require.Equal(t, counts{Batches: 1, Updated: 5}, countsOf(f.finish(run)))
	f.requireSound()
}
