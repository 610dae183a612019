package shed_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/georefresh/georefresh/internal/shed"
)

// However reports are ordered, repeated and cut into batches, each slot keeps one, and each track its ends.
func TestThinning(t *testing.T) {
	const every = shed.Every(30 * time.Second)
	report := rapid.Custom(func(t *rapid.T) shed.Report {
		track, second := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "track"), rapid.Int64Range(-100, 100).Draw(t, "second")
		return shed.Report{Key: fmt.Sprint(track, second), Track: track, At: time.Unix(second, 0)}
	})
	key := func(r shed.Report) string { return r.Key }

	rapid.Check(t, func(t *rapid.T) {
		all, landed, written := shed.Landed{}, shed.Landed{}, map[string]bool{}
		var ends []shed.Report
		for _, batch := range rapid.SliceOf(rapid.SliceOfDistinct(report, key)).Draw(t, "batches") {
			batch = slices.DeleteFunc(batch, func(r shed.Report) bool { return written[r.Key] })
			spare := every.Spare(batch, landed)
			for _, r := range batch {
				slot := every.Slot(r)
				if latest, has := all[slot]; !has || r.At.After(latest) {
					all[slot] = r.At
				}
				if !slices.Contains(spare, r) {
					require.NotContains(t, landed, slot, "a slot takes one report")
					landed[slot], written[r.Key] = r.At, true
				}
			}
			ends = slices.DeleteFunc(ends, func(r shed.Report) bool { return slices.Contains(batch, r) })
			fates := every.Settle(slices.Concat(spare, ends), landed)
			require.Empty(t, fates.Needed)
			require.Len(t, slices.Concat(fates.Shed, fates.Ends), len(spare)+len(ends))
			ends = fates.Ends
		}

		require.Len(t, landed, len(all), "no slot stays empty")
		var want []string
		for slot, latest := range all {
			_, goesOn := all[shed.Slot{Track: slot.Track, Start: slot.Start + 30e6}]
			if !goesOn && landed[slot].Before(latest) {
				want = append(want, fmt.Sprint(slot.Track, latest.Unix()))
			}
		}
		require.ElementsMatch(t, want, shed.Keys(ends))
	})
}
