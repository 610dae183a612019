package faults

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/activities"
)

func TestTwoStagesOfOneChangeCommitOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		h := setupByHand(t, s, 3)
		for _, winner := range []int{0, 1} {
			h.rename(1, 2)
			change := h.detect()
			stages := []string{h.read(change)}
			h.rename(2, 2)
			stages = append(stages, h.read(change))
			require.NotEqual(t, stages[0], stages[1])

			require.EqualValues(t, 2, h.apply(stages[winner]).Updated)
			require.Zero(t, h.apply(stages[1-winner]))
			require.Empty(t, do[activities.TransformResult](h, h.steps.Transform, activities.TransformInput{Ref: h.ref, Change: change}).BatchKey)
			h.refresh()
			h.requireSettled()
		}
	})
}

func TestTwoChangesFromOneCheckpointCommitOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		h := setupByHand(t, s, 25)
		h.rename(1, 25)
		first, second := h.read(h.detect()), h.read(h.detect())
		require.EqualValues(t, 10, h.apply(second).Updated)
		h.apply(h.read(h.detect()))

		checkpoint := h.Text("SELECT checkpoint FROM georefresh.pipeline")
		require.Zero(t, h.apply(first))
		require.Equal(t, checkpoint, h.Text("SELECT checkpoint FROM georefresh.pipeline"), "a checkpoint never moves back")
		h.refresh()
		h.requireSettled()
	})
}

func TestRepeatedApplyReturnsTheFirstResult(t *testing.T) {
	h := setupByHand(t, settings{}, 3)
	h.rename(1, 1)
	h.remove(3)
	h.insert(4, 5)
	h.Exec(spoil)
	key := h.read(h.detect())
	first := h.apply(key)
	require.Equal(t, activities.ApplyResult{Batch: 2, Inserted: 2, Updated: 1, Deleted: 1, Clean: 3, Quarantined: 1}, first)
	require.Equal(t, first, h.apply(key))

	h.rename(1, 5)
	h.refresh()
	require.Equal(t, first, h.apply(key), "also after later batches, when its stage is long gone")
	h.requireSettled()
}

// A server that crashes empties its unlogged tables.
func TestStageThatLostItsRowsIsNotApplied(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		h := setupByHand(t, s, 3)
		h.rename(1, 3)
		key := h.read(h.detect())
		checkpoint := h.Text("SELECT checkpoint FROM georefresh.pipeline")
		h.Exec("TRUNCATE georefresh.stage_row")

		require.Zero(t, h.apply(key))
		require.Equal(t, checkpoint, h.Text("SELECT checkpoint FROM georefresh.pipeline"))
		h.refresh()
		h.requireSettled()
	})
}

func TestStageOfAnOlderDefinitionIsNotApplied(t *testing.T) {
	h := setupByHand(t, settings{}, 3)
	h.rename(1, 3)
	stages := [][]string{{h.read(h.detect())}, h.readBackfill()}

	h.name = "upper(name)"
	h.Configure(h.yaml())
	h.prepare()
	require.Zero(t, h.apply(stages[0][0]), "while the new baseline is due")
	h.refresh()
	require.Zero(t, h.apply(stages[1][0]), "after it")

	h.RequireSame("SELECT id, upper(name), version FROM t", "SELECT id, name, version FROM live.t")
	h.requireAppliedOnce()
	h.requireNeverOlder()
	h.requireTotals()
}
