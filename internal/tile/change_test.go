package tile

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
)

func setOfChange(grid Grid, before, after geom.T) *Set {
	s := NewSet(grid)
	s.AddChange(before, after)
	return s
}

func TestChangeFallsBackToWholeShapes(t *testing.T) {
	const (
		square = "POLYGON((0 0,40 0,40 40,0 40,0 0))"
		bend   = "LINESTRING(0 0,40 0,40 40)"
	)
	grid := Grid{MaxZoom: 7, Buffer: 64}
	for name, tc := range map[string][2]string{
		"points":               {"MULTIPOINT(0 0,40 40)", "MULTIPOINT(0 0,40 41)"},
		"collections":          {"GEOMETRYCOLLECTION(" + bend + ")", "GEOMETRYCOLLECTION(LINESTRING(0 0,40 0,40 41))"},
		"another type":         {bend, "MULTILINESTRING((0 0,40 0,40 41))"},
		"another part":         {"MULTILINESTRING((0 0,40 0))", "MULTILINESTRING((0 0,40 0),(0 9,9 9))"},
		"another ring":         {square, "POLYGON((0 0,40 0,40 40,0 40,0 0),(5 5,5 9,9 9,5 5))"},
		"a hole for a part":    {"MULTIPOLYGON(((0 0,40 0,40 40,0 0)),((9 5,9 8,8 5,9 5)))", "MULTIPOLYGON(((0 0,40 0,40 40,0 0),(9 5,9 8,8 5,9 5)))"},
		"another winding":      {square, "POLYGON((0 0,0 40,40 40,40 0,0 0))"},
		"another start":        {square, "POLYGON((40 0,40 40,0 40,0 0,40 0))"},
		"only heights":         {"LINESTRING Z(0 0 1,40 0 1)", "LINESTRING Z(0 0 1,40 0 2)"},
		"beyond the square":    {bend, "LINESTRING(0 0,40 0,40 88)"},
		"past longitude 180":   {bend, "LINESTRING(0 0,40 0,190 40)"},
		"small shapes":         {"LINESTRING(-0.2 1,0.2 1,0.2 1.2)", "LINESTRING(-0.2 1,0.2 1,0.3 1.2)"},
		"an empty replacement": {bend, "LINESTRING EMPTY"},
	} {
		before, after := parse(t, tc[0]), parse(t, tc[1])
		assert.Equal(t, marshal(t, setOf(grid, before, after)), marshal(t, setOfChange(grid, before, after)), name)
	}
	shape := parse(t, bend)
	assert.Equal(t, marshal(t, setOf(grid, shape)), marshal(t, setOfChange(grid, nil, shape)))
	assert.True(t, setOfChange(grid, shape, geom.NewLineStringFlat(geom.XY, []float64{0, 0, 40, 0, 40, math.NaN()})).All())
}

func TestChangeMarksTheAreaThatARingMovedOver(t *testing.T) {
	s := setOfChange(Grid{MaxZoom: 10, Buffer: 64},
		parse(t, "POLYGON((0 0,40 0,40 20,40 40,0 40,0 20,0 0))"), parse(t, "POLYGON((0 0,40 0,60 20,40 40,0 40,9 20,0 0))"))
	assert.True(t, s.Contains(tileAt(10, 50, 20)), "gained")
	assert.True(t, s.Contains(tileAt(10, 4, 20)), "lost")
	assert.False(t, s.Contains(tileAt(10, 20, 20)), "inside both")
	assert.False(t, s.Contains(tileAt(10, 20, 40)), "on an edge between the two edits")
	assert.Equal(t, [4]float64{0, 0, 60, 40}, s.Bounds())
}

func TestChangeSeesSharedEdgesInAnotherOrder(t *testing.T) {
	s := setOfChange(Grid{MaxZoom: 8},
		parse(t, "LINESTRING(0 0,9 0,9 9,0 0,-9 0,-9 -9,0 0)"), parse(t, "LINESTRING(0 0,-9 0,-9 -9,0 0,9 0,9 9,0 0)"))
	assert.True(t, s.Contains(tileAt(8, 0, 0)))
}

func TestChangeOutOfNodesLosesNoTile(t *testing.T) {
	grid, c := Grid{MaxZoom: 12, Buffer: 64}, reordering(t)
	exact := setOfChange(grid, c.before, c.after)
	for budget := range len(exact.tree.nodes) {
		s := NewSet(grid)
		s.tree.budget = budget
		s.AddChange(c.before, c.after)
		require.NoError(t, new(Set).UnmarshalBinary(marshal(t, s)))
		for z := range grid.MaxZoom + 1 {
			for tile := range exact.Tiles(z) {
				require.True(t, s.Contains(tile), "%v with %d nodes", tile, budget)
			}
		}
	}
}
