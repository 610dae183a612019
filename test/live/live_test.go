package live

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTwoThousandClientsHearOfExactlyTheirTiles(t *testing.T) {
	s := newScene(t, 16)
	delays, crowd := s.watch(), s.crowd(2000)
	s.load(t.Context(), time.Second)
	s.settle()
	require.Len(t, delays(), commitsASecond)
	require.Greater(t, len(s.requireCurrent(crowd)), len(crowd))
}

// BenchmarkCommitToFreshTile times each edit from when it is due in the source
// until a map has been told of it, and has fetched and decoded a tile that shows
// it. One iteration is a second of load, so run it with -benchtime 120x.
func BenchmarkCommitToFreshTile(b *testing.B) {
	for _, clients := range []int{0, 2000} {
		b.Run(fmt.Sprintf("clients=%d", clients), func(b *testing.B) {
			s := newScene(b, 53) // 101,124 parcels
			delays, crowd := s.watch(), s.crowd(clients)
			b.ResetTimer()
			rows := s.load(b.Context(), time.Duration(b.N)*time.Second)
			b.StopTimer()
			s.settle()

			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
			b.ReportMetric(float64(len(s.batches()))/b.Elapsed().Seconds(), "batches/s")
			report(b, "tile", delays())
			if clients > 0 {
				notices := s.requireCurrent(crowd)
				b.ReportMetric(float64(len(notices))/b.Elapsed().Seconds(), "notices/s")
				report(b, "notice", notices)
			}
		})
	}
}

func report(b *testing.B, what string, delays []time.Duration) {
	slices.Sort(delays)
	for name, share := range map[string]float64{"p50": 0.5, "p99": 0.99, "max": 1} {
		b.ReportMetric(float64(delays[int(share*float64(len(delays)-1))].Milliseconds()), what+"-"+name+"-ms")
	}
}
