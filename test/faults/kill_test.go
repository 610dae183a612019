package faults

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// stepAt names the step that stands at each gate.
var stepAt = map[string]string{inTransform: "Transform", inApply: "Apply", afterCommit: "Apply"}

// atEachGate runs a test for each place where a step can be held up.
func atEachGate(t *testing.T, test func(t *testing.T, place string)) {
	t.Parallel()
	for place := range stepAt {
		t.Run(place, func(t *testing.T) { test(t, place) })
	}
}

func TestKilledWorkersStepIsTakenUp(t *testing.T) {
	atEachGate(t, func(t *testing.T, place string) {
		f := setup(t, settings{}, 20)
		doomed := f.spawn("doomed")
		f.Refresh("p")
		f.rename(1, 15)

		g := f.shut(place, anyRow)
		run := f.startRefresh()
		g.await()
		require.NoError(t, doomed.Kill())
		g.open()
		f.startWorker("other")

		require.Equal(t, counts{Batches: 2, Updated: 15}, countsOf(f.finish(run)))
		require.Contains(t, f.retried(run), stepAt[place])
		f.requireSound()
	})
}
