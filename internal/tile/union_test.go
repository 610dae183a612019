package tile_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"

	"github.com/georefresh/georefresh/internal/tile"
)

// scatter adds the same seeded points and boxes to each set.
func scatter(seed uint64, sets ...*tile.Set) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range 1 + random.IntN(8) {
		x, y, size := random.Float64()*300-170, random.Float64()*130-80, random.Float64()*30
		var shape geom.T = geom.NewPointFlat(geom.XY, []float64{x, y})
		if random.IntN(3) == 0 {
			shape = geom.NewPolygonFlat(geom.XY, []float64{x, y, x + size, y, x + size, y + size, x, y + size, x, y}, []int{10})
		}
		for _, set := range sets {
			set.Add(shape)
		}
	}
}

func TestAUnionEqualsAddingAllShapesToOneSet(t *testing.T) {
	grid := tile.Grid{MinZoom: 1, MaxZoom: 8, Buffer: 64}
	for seed := range uint64(30) {
		union, want := tile.NewSet(grid), tile.NewSet(grid)
		for part := range uint64(3) {
			one := tile.NewSet(grid)
			scatter(3*seed+part, one, want)
			union.Union(one)
		}
		for z := range grid.MaxZoom + 1 {
			require.Equal(t, slices.Collect(want.Tiles(z)), slices.Collect(union.Tiles(z)), "seed %d, zoom %d", seed, z)
		}
		require.Equal(t, want.Bounds(), union.Bounds())
	}
}

func TestAUnionWithASetOfALesserGridIsTheWholeLayer(t *testing.T) {
	for grid, whole := range map[tile.Grid]bool{
		{MaxZoom: 5, Buffer: 64}: true, {MaxZoom: 6, Buffer: 8}: true, {MinZoom: 4, MaxZoom: 9, Buffer: 256}: false,
	} {
		union, other := tile.NewSet(tile.Grid{MaxZoom: 6, Buffer: 64}), tile.NewSet(grid)
		scatter(1, other)
		union.Union(other)
		require.Equal(t, whole, union.All(), grid)
		require.True(t, union.Contains(tile.Tile{}))
	}
}

func TestACoverHasEveryDirtyTileWithinItsLimit(t *testing.T) {
	const ample = 100_000
	grid := tile.Grid{MinZoom: 2, MaxZoom: 5, Buffer: 64}
	for seed := range uint64(10) {
		set := tile.NewSet(grid)
		scatter(seed, set)
		for _, limit := range []int{1, 7, 40, ample} {
			purged := map[string]bool{}
			for _, patch := range set.Cover(limit) {
				purged[patch.Tag("roads")] = true
			}
			require.LessOrEqual(t, len(purged), limit)
			for z := grid.MinZoom; z <= grid.MaxZoom; z++ {
				for i := range 1 << (2 * z) {
					at := tile.Tile{Z: z, X: i >> z, Y: i & (1<<z - 1)}
					hit := slices.ContainsFunc(at.Tags("roads"), func(tag string) bool { return purged[tag] })
					if set.Contains(at) || limit == ample {
						require.Equal(t, set.Contains(at), hit, "seed %d, limit %d, tile %v", seed, limit, at)
					}
				}
			}
		}
	}
}

func TestTemplates(t *testing.T) {
	require.Equal(t, "/3/4/2/5.pbf", tile.Template("/{z}/{x}/{y}/{-y}.pbf").Of(tile.Tile{Z: 3, X: 4, Y: 2}))
	require.NoError(t, tile.Template("{z}/{x}/{-y}").Check())
	require.ErrorContains(t, tile.Template("{z}/{x}").Check(), "must have")
	require.ErrorContains(t, tile.Template("{s}/{z}/{x}/{y}").Check(), "no placeholder")
}
