package tile

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkt"
)

var usual = Grid{MaxZoom: 14, Buffer: 64}

func parse(t testing.TB, text string) geom.T {
	t.Helper()
	g, err := wkt.Unmarshal(text)
	require.NoError(t, err)
	return g
}

func setOf(grid Grid, shapes ...geom.T) *Set {
	s := NewSet(grid)
	for _, g := range shapes {
		s.Add(g)
	}
	return s
}

func pointAt(lon, lat float64) geom.T { return geom.NewPointFlat(geom.XY, []float64{lon, lat}) }

func names(s *Set, z int) []string {
	var list []string
	for t := range s.Tiles(z) {
		list = append(list, t.String())
	}
	return list
}

func lonLat(x, y float64) (lon, lat float64) {
	return x*360 - 180, math.Atan(math.Sinh(math.Pi*(1-2*y))) * 180 / math.Pi
}

func TestTilesOfAShape(t *testing.T) {
	for _, tc := range []struct {
		name, shape string
		zoom        int
		want        []string
	}{
		{"a point", "POINT(-0.1284 51.504)", 14, []string{"14/8186/5448"}},
		{"Z and M", "POINT ZM(-0.1284 51.504 100 7)", 14, []string{"14/8186/5448"}},
		{"a corner of four tiles", "POINT(0 0)", 2, []string{"2/1/1", "2/2/1", "2/1/2", "2/2/2"}},
		{"the southern edge", "POINT(10 -85.0511287798066)", 3, []string{"3/4/7"}},
		{"the south pole", "POINT(10 -90)", 3, []string{"3/4/7"}},
		{"latitude 95", "POINT(10 95)", 3, []string{"3/4/0"}},
		{"wholly beyond the square", "POLYGON((10 86,60 86,60 89,10 86))", 3, []string{"3/4/0", "3/5/0"}},
		{"longitude 180", "POINT(180 10)", 3, []string{"3/0/3", "3/7/3"}},
		{"longitude -180", "POINT(-180 10)", 3, []string{"3/0/3", "3/7/3"}},
		{"a rounding error past 180", "POINT(180.00000000000006 10)", 3, []string{"3/0/3", "3/7/3"}},
		{"longitude 200", "POINT(200 10)", 2, []string{"2/0/1", "2/1/1", "2/2/1", "2/3/1"}},
		{"a line, not its box", "LINESTRING(-100 10,10 10,10 80)", 2, []string{"2/0/1", "2/1/1", "2/2/0", "2/2/1"}},
		{"a reversed line", "LINESTRING(10 80,10 10,-100 10)", 2, []string{"2/0/1", "2/1/1", "2/2/0", "2/2/1"}},
		{"points are not joined", "MULTIPOINT((-100 10),EMPTY,(100 10))", 2, []string{"2/0/1", "2/3/1"}},
		{"lines are not joined", "MULTILINESTRING M((-100 10 1,-101 10 2),EMPTY,(100 10 3,101 10 4))", 2, []string{"2/0/1", "2/3/1"}},
		{"polygons are not joined", "MULTIPOLYGON(((-100 10,-101 10,-101 11,-100 10)),EMPTY,((100 10,101 10,101 11,100 10)))", 2, []string{"2/0/1", "2/3/1"}},
		{"nested collections", "GEOMETRYCOLLECTION(POINT(-100 10),POINT EMPTY,GEOMETRYCOLLECTION(POINT(100 10)))", 2, []string{"2/0/1", "2/3/1"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := setOf(usual, parse(t, tc.shape))
			assert.Equal(t, tc.want, names(s, tc.zoom))
			assert.EqualValues(t, len(tc.want), s.CountAt(tc.zoom))
		})
	}
}

func TestEmptyShapesMarkNothing(t *testing.T) {
	s := setOf(usual, nil, geom.NewMultiPoint(geom.NoLayout), geom.NewLinearRing(geom.XY))
	for _, kind := range []string{"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"} {
		s.Add(parse(t, kind+" EMPTY"))
	}
	assert.True(t, s.Empty())
	assert.Zero(t, s.Count())
	assert.Zero(t, s.Bounds())
}

func TestMovedPointMarksBothPlaces(t *testing.T) {
	s := setOf(Grid{MinZoom: 13, MaxZoom: 14}, pointAt(-0.1284, 51.504), pointAt(151.2, -33.86))
	assert.Equal(t, []string{"14/8186/5448", "14/15073/9831"}, names(s, 14))
	assert.EqualValues(t, 4, s.Count())
	assert.Equal(t, [4]float64{-0.1284, -33.86, 151.2, 51.504}, s.Bounds())
	for _, z := range []int{-1, 0, 12, 15} {
		assert.Empty(t, names(s, z))
		assert.Zero(t, s.CountAt(z))
		assert.False(t, s.Contains(Tile{Z: z}))
	}
}

func TestBufferAtEveryZoom(t *testing.T) {
	for _, buffer := range []int{0, 64, 256, 4096} {
		for z := 3; z <= maxZoom; z++ {
			n := 1 << z
			tile := Tile{Z: z, X: n / 3, Y: n / 3}
			for beyond, want := range map[float64]bool{-1: true, 0.9: true, 1.1: false} {
				away, width := 1+(float64(buffer)+beyond)/extent, float64(n)
				x, y := float64(tile.X), float64(tile.Y)
				for _, p := range []point{{x + away, y + 0.5}, {x + 1 - away, y + 0.5}, {x + 0.5, y + away}, {x + 1 - away, y + 1 - away}} {
					s := setOf(Grid{MaxZoom: maxZoom, Buffer: buffer}, pointAt(lonLat(p.x/width, p.y/width)))
					require.Equal(t, want, s.Contains(tile), "%v, %v units beyond a buffer of %d", tile, beyond, buffer)
				}
			}
		}
	}
}

func tileAt(z int, lon, lat float64) Tile {
	p := project(lon, lat)
	return Tile{Z: z, X: min(int(math.Ldexp(p.x, z)), 1<<z-1), Y: int(math.Ldexp(p.y, z))}
}

func TestInterior(t *testing.T) {
	for _, tc := range []struct {
		name, shape  string
		dirty, clean [2]float64
	}{
		{"a hole", "POLYGON((0 0,40 0,40 40,0 40,0 0),(10 10,10 30,30 30,30 10,10 10))", [2]float64{5, 5}, [2]float64{20, 20}},
		{"a hole wound like its shell", "POLYGON((0 0,40 0,40 40,0 40,0 0),(10 10,30 10,30 30,10 30,10 10))", [2]float64{5, 5}, [2]float64{20, 20}},
		{"an island in a hole", "MULTIPOLYGON(((0 0,40 0,40 40,0 40,0 0),(10 10,10 30,30 30,30 10,10 10)),((15 15,25 15,25 25,15 25,15 15)))", [2]float64{20, 20}, [2]float64{12, 12}},
		{"a bow tie", "POLYGON((0 0,20 20,20 0,0 20,0 0))", [2]float64{18, 10}, [2]float64{10, 2}},
		{"overlapping parts", "MULTIPOLYGON(((0 0,20 0,20 20,0 20,0 0)),((5 5,5 25,25 25,25 5,5 5)))", [2]float64{10, 10}, [2]float64{23, 2}},
		{"a closed line", "LINESTRING(0 0,40 0,40 40,0 40,0 0)", [2]float64{20, 0}, [2]float64{20, 20}},
		{"a polar cap", "POLYGON((-180 -70,180 -70,180 -90,-180 -90,-180 -70))", [2]float64{0, -85}, [2]float64{0, -69}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := setOf(usual, parse(t, tc.shape))
			assert.True(t, s.Contains(tileAt(14, tc.dirty[0], tc.dirty[1])))
			assert.False(t, s.Contains(tileAt(14, tc.clean[0], tc.clean[1])))
		})
	}
}

func TestSegmentThatLeavesTheSquare(t *testing.T) {
	const border = 85.0511287798066
	s := setOf(usual, parse(t, "LINESTRING(0 60,100 89)"))
	far := project(100, 89)
	start := project(0, 60)
	for renderer, end := range map[string]point{
		"projects first": far,
		"clips first":    project(100*(border-60)/(89-60), border),
		"clamps":         {far.x, 0},
	} {
		for f := 0.0; f <= 1; f += 1.0 / 512 {
			x, y := start.x+f*(end.x-start.x), start.y+f*(end.y-start.y)
			if y >= 0 {
				require.True(t, s.Contains(Tile{Z: 14, X: int(x * (1 << 14)), Y: int(y * (1 << 14))}), "a renderer that %s", renderer)
			}
		}
	}
	assert.False(t, s.Contains(tileAt(14, 10, 84)))
	assert.False(t, s.Contains(tileAt(14, 90, 65)))
}

func TestCoordinatesOutOfRange(t *testing.T) {
	line := func(lon, lat float64) geom.T { return geom.NewLineStringFlat(geom.XY, []float64{1, 1, lon, lat, 2, 2}) }
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		for _, g := range []geom.T{pointAt(bad, 0), pointAt(0, bad), line(bad, 0), line(0, bad)} {
			assert.True(t, setOf(usual, g).All(), "%v", g.FlatCoords())
		}
	}
	for _, big := range []float64{530000, -530000, math.MaxFloat64, -math.MaxFloat64} {
		for _, g := range []geom.T{line(big, 0), line(0, big), line(big, big)} {
			s := setOf(usual, g)
			assert.True(t, s.Contains(tileAt(14, 1, 1)) && s.Contains(tileAt(14, 2, 2)), "%v", g.FlatCoords())
			assert.True(t, box{-180, -90, 180, 90}.covers(s.bounds))
		}
	}
}

func TestAddAll(t *testing.T) {
	s := setOf(Grid{MinZoom: 2, MaxZoom: 24}, pointAt(1, 1))
	s.AddAll()
	s.Add(pointAt(2, 2))
	assert.True(t, s.All())
	assert.False(t, s.Empty())
	assert.Zero(t, s.Count())
	assert.Equal(t, int64(1)<<48, s.CountAt(24))
	assert.Zero(t, s.CountAt(1))
	assert.Empty(t, slices.Collect(s.Tiles(2)))
	assert.Equal(t, [4]float64{-180, -90, 180, 90}, s.Bounds())
	assert.True(t, s.Contains(Tile{Z: 2, X: 3, Y: 3}))
	for _, outside := range []Tile{{2, 4, 0}, {2, 0, -1}, {1, 0, 0}, {25, 0, 0}} {
		assert.False(t, s.Contains(outside), outside)
	}
}

func TestGridIsClamped(t *testing.T) {
	assert.Equal(t, Grid{0, 24, 4096}, NewSet(Grid{-1, 99, 9999}).Grid())
	assert.Equal(t, Grid{5, 5, 0}, NewSet(Grid{9, 5, -1}).Grid())
}
