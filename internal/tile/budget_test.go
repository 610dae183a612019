package tile

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twpayne/go-geom"
)

func TestWholeWorldNeedsNoNodes(t *testing.T) {
	s := setOf(Grid{MaxZoom: 12}, parse(t, "POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))"))
	assert.Equal(t, full, s.tree.root)
	assert.EqualValues(t, (1<<26-1)/3, s.Count())
}

func TestLargeShapeGetsCoarserInBoundedMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := setOf(Grid{MaxZoom: 24, Buffer: 64}, parse(t, "POLYGON((-124 48,-70 45,-80 25,-117 32,-124 48))"))
	runtime.ReadMemStats(&after)

	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(40<<20))
	assert.Less(t, s.tree.depth, 24)
	assert.True(t, s.Contains(tileAt(24, -100, 40)))
	assert.True(t, s.Contains(tileAt(24, -117, 32)))
	assert.False(t, s.Contains(tileAt(24, -117, 31.99)))
}

func TestLongLinesOverTheSameTilesGetCoarser(t *testing.T) {
	flat := make([]float64, 0, 4000)
	for range 1000 {
		flat = append(flat, -100, 10, 100, 10)
	}
	s := setOf(Grid{MaxZoom: 15}, geom.NewLineStringFlat(geom.XY, flat))
	assert.Less(t, len(s.tree.nodes), nodeBudget, "only the limit on work applies here")
	assert.Less(t, s.tree.depth, 15)
	assert.True(t, s.Contains(tileAt(15, 99.9, 10)))
}

func scatteredPoints(n int) []geom.T {
	rng := rand.New(rand.NewPCG(1, 1))
	shapes := make([]geom.T, n)
	for i := range shapes {
		shapes[i] = pointAt(rng.Float64()*360-180, rng.Float64()*140-70)
	}
	return shapes
}

func TestBatchOfMovedPointsStaysExactAtZoom24(t *testing.T) {
	s := setOf(Grid{MaxZoom: 24, Buffer: 64}, scatteredPoints(20_000)...)
	assert.Equal(t, 24, s.tree.depth)
}

func benchmark(b *testing.B, grid Grid, shapes ...geom.T) {
	b.ReportAllocs()
	for b.Loop() {
		setOf(grid, shapes...).Count()
	}
}

func BenchmarkPoints(b *testing.B) { benchmark(b, usual, scatteredPoints(21_000)...) }

func BenchmarkParcels(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	shapes := scatteredPoints(20_000)
	for i, g := range shapes {
		p := project(g.FlatCoords()[0], g.FlatCoords()[1])
		shapes[i] = geom.NewPolygonFlat(geom.XY, star(rng, p, 1e-6, 2e-6, 12), []int{26})
	}
	benchmark(b, usual, shapes...)
}

func BenchmarkCountryAtZoom24(b *testing.B) {
	flat := star(rand.New(rand.NewPCG(1, 1)), point{0.3, 0.4}, 0.079, 0.08, 10_000)
	benchmark(b, Grid{MaxZoom: 24, Buffer: 64}, geom.NewPolygonFlat(geom.XY, flat, []int{len(flat)}))
}
