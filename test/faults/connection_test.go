package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// cut ends the connections of the worker w that match a condition on pg_stat_activity, and counts them.
func (f *fixture) cut(which string) int64 {
	f.T.Helper()
	return f.Int(`
		SELECT count(*) FILTER (WHERE pg_terminate_backend(pid)) FROM pg_stat_activity
		WHERE datname = current_database() AND application_name = 'w' AND ` + which)
}

func TestConnectionsCutInAStep(t *testing.T) {
	atEachGate(t, func(t *testing.T, place string) {
		f := setup(t, settings{}, 20)
		f.startWorker("w")
		f.Refresh("p")
		f.rename(1, 15)

		g := f.shut(place, anyRow)
		run := f.startRefresh()
		g.await()
		require.Positive(t, f.cut("true"))
		g.open()

		require.Equal(t, counts{Batches: 2, Updated: 15}, countsOf(f.finish(run)))
		require.Contains(t, f.retried(run), stepAt[place])
		f.requireSound()
	})
}

// The cuts fall wherever the steps happen to be, from the migrations on.
func TestConnectionsCutAgainAndAgain(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		f := setup(t, s, 50)
		f.startWorker("w")
		for _, want := range []counts{{Batches: 5, Inserted: 50}, {Batches: 5, Updated: 50}} {
			run := f.startRefresh()
			for cuts := 0; cuts < 5 && f.isRunning(run); {
				time.Sleep(10 * time.Millisecond)
				if f.cut("state <> 'idle'") > 0 {
					cuts++
					time.Sleep(500 * time.Millisecond) // so that the next cut finds another step
				}
			}
			require.Equal(t, want, countsOf(f.finish(run)))
			f.requireSound()
			f.rename(1, 50)
		}
	})
}
