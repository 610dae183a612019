package tile

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
)

// star returns a closed ring whose vertices lie between two radii.
func star(rng *rand.Rand, centre point, inner, outer float64, vertices int) []float64 {
	var flat []float64
	for i := range vertices {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(vertices))
		r := inner + rng.Float64()*(outer-inner)
		lon, lat := lonLat(centre.x+r*cos, centre.y+r*sin)
		flat = append(flat, lon, lat)
	}
	return append(flat, flat[0], flat[1])
}

// randomShape stays within the square. Half of its paths have vertices on the
// corners and centres of tiles, where a winding count is most easily upset.
func randomShape(rng *rand.Rand) geom.T {
	path := func(vertices int) (flat []float64) {
		aligned := rng.IntN(2) == 0
		for range vertices {
			x, y := rng.Float64(), 0.01+0.98*rng.Float64()
			if aligned {
				x, y = float64(rng.IntN(17))/16, float64(1+rng.IntN(15))/16
			}
			lon, lat := lonLat(x, y)
			flat = append(flat, lon, lat)
		}
		return flat
	}
	switch rng.IntN(4) {
	case 0:
		return geom.NewPointFlat(geom.XY, path(1))
	case 1:
		return geom.NewLineStringFlat(geom.XY, path(2+rng.IntN(4)))
	case 2:
		ring := path(3 + rng.IntN(6))
		return geom.NewPolygonFlat(geom.XY, append(ring, ring[0], ring[1]), []int{len(ring) + 2})
	}
	centre, r := point{0.3 + 0.4*rng.Float64(), 0.3 + 0.4*rng.Float64()}, 0.29*rng.Float64()
	shell, hole := star(rng, centre, 0.7*r, r, 12), star(rng, centre, 0.2*r, 0.6*r, 7)
	return geom.NewPolygonFlat(geom.XY, append(shell, hole...), []int{len(shell), len(shell) + len(hole)})
}

// oracle judges one tile by itself, with other algorithms than the tracer's.
type oracle struct {
	paths [][]point
	solid bool
}

func newOracle(g geom.T) oracle {
	flat, ends := g.FlatCoords(), g.Ends()
	o := oracle{solid: ends != nil}
	if !o.solid {
		ends = []int{len(flat)}
	}
	i := 0
	for _, end := range ends {
		var path []point
		for ; i < end; i += 2 {
			path = append(path, point{(flat[i] + 180) / 360, (1 - math.Asinh(math.Tan(flat[i+1]*math.Pi/180))/math.Pi) / 2})
		}
		o.paths = append(o.paths, path)
	}
	return o
}

func (o oracle) dirty(t Tile, buffer float64) bool {
	width := math.Ldexp(1, -t.Z)
	centre := point{(float64(t.X) + 0.5) * width, (float64(t.Y) + 0.5) * width}
	inside := false
	for n, path := range o.paths {
		turn := 0.0
		for i, b := range path {
			a := path[max(i-1, 0)]
			for _, world := range []float64{-1, 0, 1} {
				if clips(a, b, square(point{centre.x + world, centre.y}, width*(0.5+buffer/extent))) {
					return true
				}
			}
			turn += math.Remainder(math.Atan2(b.y-centre.y, b.x-centre.x)-math.Atan2(a.y-centre.y, a.x-centre.x), 2*math.Pi)
		}
		if math.Abs(turn) > math.Pi {
			inside = o.solid && n == 0
		}
	}
	return inside
}

// clips reports whether any of the segment from a to b is left after clipping.
func clips(a, b point, to box) bool {
	enter, leave := 0.0, 1.0
	for _, axis := range [][4]float64{{a.x, b.x - a.x, to.minX, to.maxX}, {a.y, b.y - a.y, to.minY, to.maxY}} {
		t0, t1 := (axis[2]-axis[0])/axis[1], (axis[3]-axis[0])/axis[1]
		enter, leave = max(enter, min(t0, t1)), min(leave, max(t0, t1))
	}
	return enter <= leave
}

func randomCase(seed uint64) (Grid, []geom.T) {
	rng := rand.New(rand.NewPCG(seed, 0))
	shapes := make([]geom.T, 1+rng.IntN(3))
	for i := range shapes {
		shapes[i] = randomShape(rng)
	}
	return Grid{MinZoom: rng.IntN(3), MaxZoom: 5, Buffer: []int{0, 64, 256, 4096}[rng.IntN(4)]}, shapes
}

func TestAgreesWithOracle(t *testing.T) {
	for seed := range uint64(500) {
		grid, shapes := randomCase(seed)
		s := setOf(grid, shapes...)
		var oracles []oracle
		for _, g := range shapes {
			oracles = append(oracles, newOracle(g))
		}
		dirty := func(tile Tile, slack float64) bool {
			return slices.ContainsFunc(oracles, func(o oracle) bool { return o.dirty(tile, float64(grid.Buffer)+slack) })
		}
		var total int64
		for z := grid.MinZoom; z <= grid.MaxZoom; z++ {
			listed := map[Tile]bool{}
			for tile := range s.Tiles(z) {
				listed[tile] = true
				total++
			}
			require.EqualValues(t, len(listed), s.CountAt(z), "seed %d", seed)
			for i := range 1 << (2 * z) {
				tile := Tile{Z: z, X: i >> z, Y: i % (1 << z)}
				// A tile at the very edge of the slack may go either way.
				if got := s.Contains(tile); got != listed[tile] || got && !dirty(tile, 1.001) || !got && dirty(tile, 0.999) {
					t.Fatalf("seed %d: tile %v: contained %v, listed %v", seed, tile, got, listed[tile])
				}
			}
		}
		require.Equal(t, total, s.Count(), "seed %d", seed)
	}
}

func TestCoarserSetLosesNoTile(t *testing.T) {
	for seed := range uint64(300) {
		grid, shapes := randomCase(seed)
		grid.MaxZoom = 7
		coarse := NewSet(grid)
		coarse.tree.budget = int(seed)
		for _, g := range shapes {
			coarse.Add(g)
		}
		require.LessOrEqual(t, len(coarse.tree.nodes), int(seed))
		exact := setOf(grid, shapes...)
		for z := range grid.MaxZoom + 1 {
			for tile := range exact.Tiles(z) {
				if !coarse.Contains(tile) {
					t.Fatalf("seed %d: lost %v", seed, tile)
				}
			}
			if z <= coarse.tree.depth {
				require.Equal(t, exact.CountAt(z), coarse.CountAt(z), "seed %d: zoom %d kept its detail", seed, z)
			}
		}
	}
}
