package tile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkt"

	"github.com/georefresh/georefresh/internal/testenv"
)

// An edit changes a line, or a ring without its closing vertex. near returns a place close to another.
type edit func(rng *rand.Rand, v []geom.Coord, near func(geom.Coord) geom.Coord) []geom.Coord

var edits = map[string]edit{
	"move a vertex": func(rng *rand.Rand, v []geom.Coord, near func(geom.Coord) geom.Coord) []geom.Coord {
		i := rng.IntN(len(v))
		v[i] = near(v[i])
		return v
	},
	"move the first vertex": func(_ *rand.Rand, v []geom.Coord, near func(geom.Coord) geom.Coord) []geom.Coord {
		v[0] = near(v[0])
		return v
	},
	"move every vertex": func(_ *rand.Rand, v []geom.Coord, near func(geom.Coord) geom.Coord) []geom.Coord {
		for i := range v {
			v[i] = near(v[i])
		}
		return v
	},
	"insert a vertex": func(rng *rand.Rand, v []geom.Coord, near func(geom.Coord) geom.Coord) []geom.Coord {
		i := rng.IntN(len(v))
		return slices.Insert(v, i+rng.IntN(2), near(v[i]))
	},
	"insert a vertex that is collinear in degrees": func(rng *rand.Rand, v []geom.Coord, _ func(geom.Coord) geom.Coord) []geom.Coord {
		i := 1 + rng.IntN(len(v)-1)
		return slices.Insert(v, i, geom.Coord{(v[i-1][0] + v[i][0]) / 2, (v[i-1][1] + v[i][1]) / 2})
	},
	"remove a vertex": func(rng *rand.Rand, v []geom.Coord, _ func(geom.Coord) geom.Coord) []geom.Coord {
		i := rng.IntN(len(v))
		return slices.Delete(v, i, i+1)
	},
	"remove the first vertex": func(_ *rand.Rand, v []geom.Coord, _ func(geom.Coord) geom.Coord) []geom.Coord {
		return v[1:]
	},
	"reverse": func(_ *rand.Rand, v []geom.Coord, _ func(geom.Coord) geom.Coord) []geom.Coord {
		slices.Reverse(v)
		return v
	},
	"double back": func(rng *rand.Rand, v []geom.Coord, _ func(geom.Coord) geom.Coord) []geom.Coord {
		i := 1 + rng.IntN(len(v)-1)
		return slices.Insert(v, i+1, v[i-1], v[i])
	},
	"start elsewhere": func(rng *rand.Rand, v []geom.Coord, _ func(geom.Coord) geom.Coord) []geom.Coord {
		i := 1 + rng.IntN(len(v)-1)
		return slices.Concat(v[i:], v[:i])
	},
}

// A sketch is a shape's parts, each a list of paths. Rings are left open.
type sketch [][][]geom.Coord

func (s sketch) shape(dimension int) geom.T {
	switch paths := slices.Concat(s...); {
	case dimension == 0:
		return geom.NewMultiPoint(geom.XY).MustSetCoords(paths[0])
	case dimension == 1 && len(paths) == 1:
		return geom.NewLineString(geom.XY).MustSetCoords(paths[0])
	case dimension == 1:
		return geom.NewMultiLineString(geom.XY).MustSetCoords(paths)
	}
	closed := make(sketch, len(s))
	for i, part := range s {
		for _, ring := range part {
			closed[i] = append(closed[i], slices.Concat(ring, ring[:1]))
		}
	}
	if len(s) == 1 {
		return geom.NewPolygon(geom.XY).MustSetCoords(closed[0])
	}
	return geom.NewMultiPolygon(geom.XY).MustSetCoords(closed)
}

// randomChange applies an edit, and at times a second, to a shape whose parts are up to ten tiles wide at the last zoom.
func randomChange(rng *rand.Rand, zoom, dimension int, first edit) change {
	radius := (1 + 4*rng.Float64()) / float64(int(1)<<zoom)
	ring := func(centre point, inner, outer float64) (v []geom.Coord) {
		flat := star(rng, centre, inner*radius, outer*radius, 8+rng.IntN(32))
		for xy := range slices.Chunk(flat[2:], 2) {
			v = append(v, xy)
		}
		return v
	}
	var s sketch
	centre := point{0.2 + 0.4*rng.Float64(), 0.2 + 0.6*rng.Float64()}
	for range 1 + rng.IntN(2) {
		part := [][]geom.Coord{ring(centre, 0.1, 1)} // spiky, so that a tile cuts it into several pieces
		if rng.IntN(2) == 0 {
			part = [][]geom.Coord{ring(centre, 0.55, 1), ring(centre, 0.1, 0.45)}
		}
		s, centre.x = append(s, part), centre.x+2*radius
	}
	before := s.shape(dimension)

	reach := 360 * radius * []float64{0.001, 0.05, 0.3, 0.6}[rng.IntN(4)]
	near := func(c geom.Coord) geom.Coord {
		return geom.Coord{c[0] + reach*(2*rng.Float64()-1), c[1] + reach*(rng.Float64()-0.5)}
	}
	for _, apply := range []edit{first, edits["move a vertex"]}[:1+rng.IntN(2)] {
		part := s[rng.IntN(len(s))]
		i := rng.IntN(len(part))
		part[i] = apply(rng, part[i], near)
	}
	return change{before, s.shape(dimension)}
}

func (c change) String() string {
	before, _ := wkt.Marshal(c.before)
	after, _ := wkt.Marshal(c.after)
	return fmt.Sprintf("from %s to %s", before, after)
}

func TestSpikeBeyondAChangedEdgeIsNotMissed(t *testing.T) {
	v := newJudge(t, testenv.NewDB(t)).try(Grid{MaxZoom: 7, Buffer: 64},
		change{parse(t, "LINESTRING(1 1,9 1,30 1,9 1,9 30)"), parse(t, "LINESTRING(1 5,9 1,30 1,9 1,9 30)")})
	assert.Empty(t, v.missed)
	assert.Less(t, v.dirty, v.whole)
}

func TestEdgeMergedWithAChangedOneIsNotMissed(t *testing.T) {
	const format = `LINESTRING(-71.12109375 57.854105123,-70.76953125 57.947512864,-71.296875 58.040678034,
		-71.296875 57.947512864,%s,-71.296875 57.760454428,-71.82421875 57.572422653)`
	v := newJudge(t, testenv.NewDB(t)).try(Grid{MaxZoom: 10, Buffer: 256},
		change{parse(t, fmt.Sprintf(format, "-71.12109375 57.572422653")), parse(t, fmt.Sprintf(format, "-70.76953125 57.947512864"))})
	assert.Empty(t, v.missed)
}

func TestNoChangedTileIsMissed(t *testing.T) {
	j := newJudge(t, testenv.NewDB(t))
	var changed, dirty, whole int64
	for i, name := range slices.Sorted(maps.Keys(edits)) {
		for seed := range 50 {
			rng := rand.New(rand.NewPCG(uint64(seed), uint64(i)))
			grid := Grid{MaxZoom: 6 + rng.IntN(15), Buffer: []int{0, 64, 256}[rng.IntN(3)]}
			c := randomChange(rng, grid.MaxZoom, []int{0, 1, 1, 2, 2}[seed%5], edits[name])
			v := j.try(grid, c)
			assert.Empty(t, v.missed, "%s, seed %d, %+v: %v", name, seed, grid, c)
			changed, dirty, whole = changed+v.changed, dirty+v.dirty, whole+v.whole
		}
	}
	t.Logf("%d tiles render differently, %d are dirty, and the whole shapes cover %d", changed, dirty, whole)
	require.Greater(t, changed, int64(1000), "the query finds next to nothing")
	require.Less(t, dirty, whole*3/4, "nearly every change falls back to whole shapes")
}
