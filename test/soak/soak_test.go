//go:build linux

package soak

import (
	"cmp"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/test/soak/oracle"
)

const (
	envLength = "GEOREFRESH_TEST_SOAK"
	envSeed   = "GEOREFRESH_TEST_SOAK_SEED"

	// longest bounds a soak, whose ledger and logs grow with it.
	longest = 12 * time.Hour
	// steadyAfter is the shortest soak whose first quarter fills the state.
	steadyAfter = 12 * time.Minute
)

// longPlan has 11 faults a minute.
func longPlan(t *testing.T, binary string, length time.Duration) plan {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv(envSeed), "1"), 10, 64)
	require.NoError(t, err, envSeed)
	return plan{
		binary: binary, seed: seed, length: length, faults: max(len(faults), int(11*length/time.Minute)), ambush: 3 * time.Second,
		workerCount: 3, rows: 150, backfills: true,
		writeEvery: 700 * time.Millisecond, meddleEvery: 4 * time.Second, schedule: 5 * time.Second, checkEvery: 2 * time.Second,
		enough: func(findings []oracle.Finding) bool { return len(findings) > 0 },
	}
}

// chosenPlan is the short one, with each fault once, unless the environment gives a length.
func chosenPlan(t *testing.T) plan {
	if text := os.Getenv(envLength); text != "" {
		length, err := time.ParseDuration(text)
		require.NoError(t, err, envLength)
		require.True(t, length > 0 && length <= longest, "%s must be above 0, and at most %s", envLength, longest)
		return longPlan(t, rig.Binary(t), length)
	}
	p := longPlan(t, rig.Binary(t), 15*time.Second)
	p.brief, p.ambush, p.workerCount, p.rows = true, time.Second, 2, 30
	p.writeEvery, p.meddleEvery, p.schedule, p.checkEvery = time.Second, 8*time.Second, 10*time.Second, 3*time.Second
	// Temporal and the workers inherit these, and then need much less processor time.
	t.Setenv("GOMAXPROCS", "1")
	t.Setenv("GOGC", "400")
	return p
}

func TestSoak(t *testing.T) {
	w := newWorld(t, chosenPlan(t))
	err := w.run()
	if err == nil && w.length >= steadyAfter {
		w.oracle.JudgeGrowth(ceilings)
	}
	t.Log("\n" + w.summary())
	require.NoError(t, err)
	assert.Zero(t, len(w.oracle.Findings()), "the oracle's findings")

	// A soak in which nothing happened would find nothing either.
	for _, f := range faults {
		assert.NotZero(t, w.tally.counts[f.name], f.name)
	}
	for _, l := range w.layers {
		assert.NotZero(t, w.tally.histories[l.Name].Writes, "rows written to %s", l.Name)
		assert.NotZero(t, l.Cache.Counts().Compared, "tiles of %s compared", l.Name)
	}
	assert.NotEmpty(t, w.oracle.Trends(), "sizes of the state")
}
