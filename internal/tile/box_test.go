package tile

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
)

// The shapes lie on and about the corners and buffers of tiles, the edges of the world among them.
func TestABoxMarksWhatTracingDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	sure := 0
	const cases = 4000
	for range cases {
		grid := Grid{MaxZoom: rng.IntN(19), Buffer: []int{0, 64, 64, 4096}[rng.IntN(4)]}
		width := math.Ldexp(1, -grid.MaxZoom)
		place := func() float64 {
			n := 1 << rng.IntN(grid.MaxZoom+1)
			return float64(rng.IntN(n+1))/float64(n) + width*[]float64{0, grid.reach() - 0.5, 0.5 - grid.reach(), rng.Float64()}[rng.IntN(4)]
		}
		centre, size := point{place(), place()}, width*[]float64{0, 0.001, 0.1, 2}[rng.IntN(4)]
		flat := star(rng, centre, size/10, size, 1+rng.IntN(6))
		ring := rng.IntN(2) == 0
		var g geom.T = geom.NewLineStringFlat(geom.XY, flat[2:])
		if ring {
			g = geom.NewPolygonFlat(geom.XY, flat, []int{len(flat)})
		}
		bounds, _ := boundsOf(flat, 2)
		if bounds.minX < -180 || bounds.maxX > 180 {
			continue
		}

		traced := NewSet(grid)
		traced.extend(bounds)
		traced.trace(g.FlatCoords(), 2, 0, []int{len(g.FlatCoords())}, ring)
		require.Equal(t, marshal(t, traced), marshal(t, setOf(grid, g)), "%v on %v", flat, grid)
		if NewSet(grid).markBox(bounds) {
			sure++
		}
	}
	require.Greater(t, sure, cases/4)
}
