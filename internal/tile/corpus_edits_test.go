//go:build corpus

package tile

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"

	"github.com/georefresh/georefresh/internal/testenv"
)

// nudge returns a place up to about a kilometre from c.
func nudge(rng *rand.Rand, c geom.Coord) geom.Coord {
	return geom.Coord{c[0] + 0.02*(rng.Float64()-0.5), c[1] + 0.02*(rng.Float64()-0.5)}
}

// edited applies an edit to the first ring or line of a multi-polygon or multi-line.
func edited(rng *rand.Rand, g geom.T, apply edit) geom.T {
	near := func(c geom.Coord) geom.Coord { return nudge(rng, c) }
	if polygons, ok := g.(*geom.MultiPolygon); ok {
		parts := polygons.Coords()
		ring := apply(rng, parts[0][0][:len(parts[0][0])-1], near)
		parts[0][0] = slices.Concat(ring, ring[:1])
		return geom.NewMultiPolygon(geom.XY).MustSetCoords(parts)
	}
	lines := g.(*geom.MultiLineString).Coords()
	lines[0] = apply(rng, lines[0], near)
	return geom.NewMultiLineString(geom.XY).MustSetCoords(lines)
}

func TestRealEdits(t *testing.T) {
	for _, tc := range []struct {
		name, data, which string
		edits             []string
	}{
		{"counties", "counties-2017b", "st_isvalid(geom, 0) and st_area(geom) < 1 order by md5(id) limit 150", []string{"move a vertex"}},
		{"edited rivers", "rivers", "st_npoints(st_geometryn(st_multi(geom), 1)) > 3 order by md5(geom::text) limit 45", []string{"move a vertex", "insert a vertex", "remove a vertex"}},
		{"reversed rivers", "rivers", "geom is not null order by md5(geom::text) limit 20", []string{"reverse"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			db := testenv.NewDB(t)
			load(t, db, "a", tc.data)
			rng := rand.New(rand.NewPCG(1, 0))
			var changes []change
			for i, g := range shapesOf(t, db, "select st_multi(geom) from a where "+tc.which) {
				changes = append(changes, change{g, edited(rng, g, edits[tc.edits[i%len(tc.edits)]])})
			}
			v := newJudge(t, db).try(usual, changes...)
			t.Logf("%d shapes: %d tiles render differently, %d are dirty, and the whole shapes cover %d", len(changes), v.changed, v.dirty, v.whole)
			assert.Empty(t, v.missed)
			require.Positive(t, v.changed)
			assert.LessOrEqual(t, float64(v.dirty), 1.25*float64(v.changed))
		})
	}
}
