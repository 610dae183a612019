package tile

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
)

func TestTheColumnsOfAView(t *testing.T) {
	everything := NewSet(Grid{MaxZoom: 2})
	everything.AddAll()
	for _, c := range []struct {
		west, east float64
		want       []int
	}{
		{-180, 180, []int{0, 1, 2, 3}},
		{-1e300, 1e300, []int{0, 1, 2, 3}},
		{10, 10, []int{2}},
		{100, 180, []int{3}},
		{100, -100, []int{0, 3}},
		{100, 260, []int{0, 3}},
		{-260, -100, []int{0, 3}},
		{370, 380, []int{2}},
		{20, 10, []int{0, 1, 2, 3}},
	} {
		v, err := NewView([4]float64{c.west, 70, c.east, 95}, 2, 2)
		require.NoError(t, err)
		var columns []int
		for _, at := range everything.AppendWithin(nil, v, 100) {
			assert.Equal(t, Tile{Z: 2, X: at.X}, at)
			columns = append(columns, at.X)
		}
		assert.Equal(t, c.want, columns, "from %v to %v", c.west, c.east)
	}
	_, err := NewView([4]float64{math.NaN(), 0, 1, 1}, 0, 0)
	assert.Error(t, err)
}

func TestAViewHasTheDirtyTilesThatItTouches(t *testing.T) {
	s := NewSet(Grid{MinZoom: 3, MaxZoom: 9})
	s.Add(geom.NewPolygonFlat(geom.XY, []float64{0, 0, 40, 0, 40, 40, 0, 0}, []int{8}))
	v, err := NewView([4]float64{10.1, 5.1, 20.1, 30.1}, 6, 8)
	require.NoError(t, err)
	var want []Tile
	for z := 6; z <= 8; z++ {
		for at := range s.Tiles(z) {
			if a := (Grid{Buffer: -slack}).Area(at); a[0] < 20.1 && a[2] > 10.1 && a[1] < 30.1 && a[3] > 5.1 {
				want = append(want, at)
			}
		}
	}
	got := s.AppendWithin(nil, v, 10_000)
	assert.ElementsMatch(t, want, got)
	assert.Equal(t, slices.Concat(got[:2], got[:5]), s.AppendWithin(slices.Clone(got[:2]), v, 5))
	assert.True(t, s.Reaches(Tile{}), "above the grid's first zoom")
	assert.False(t, s.Reaches(Tile{Z: 3}))
}
