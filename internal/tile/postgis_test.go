package tile

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkt"

	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rendered lists the tiles in which PostGIS draws a shape, whether it projects
// first or clips first. It tries all that lie within two tiles of the shape's box.
const rendered = `
with given as (select st_geomfromtext($1, 4326) g),
shape as (
	select st_transform(g, 3857) g from given
	union
	select st_transform(st_clipbybox2d(g, st_makeenvelope(-180, -85.0511287798066, 180, 85.0511287798066)), 3857) from given
)
select distinct z, x, y
from shape, generate_series(0, $2::int) z,
	lateral (select 2 ^ z n, 2 * 20037508.342789244 / 2 ^ z w) grid,
	generate_series(greatest(0, st_xmin(g) / w + n / 2 - 3)::int, least(n - 1, st_xmax(g) / w + n / 2 + 2)::int) x,
	generate_series(greatest(0, least(n - 1, n / 2 - st_ymax(g) / w - 3))::int, least(n - 1, n / 2 - st_ymin(g) / w + 2)::int) y
where not st_isempty(g) and st_asmvtgeom(g, st_tileenvelope(z, x, y), 4096, $3) is not null`

func TestNoRenderedTileIsMissed(t *testing.T) {
	tx := testenv.NewDB(t).Begin()
	// The planner overrates this query, and compiling it takes far longer than running it.
	_, err := tx.Exec(t.Context(), "set local jit = off")
	require.NoError(t, err)
	var drawn int
	check := func(g geom.T, grid Grid) {
		text, err := wkt.Marshal(g)
		require.NoError(t, err)
		rows, err := tx.Query(t.Context(), rendered, text, grid.MaxZoom, grid.Buffer)
		require.NoError(t, err)
		tiles, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Tile])
		require.NoError(t, err, text)
		s := setOf(grid, g)
		for _, tile := range tiles {
			require.True(t, s.Contains(tile), "%v of %s with buffer %d", tile, text, grid.Buffer)
		}
		drawn += len(tiles)
	}

	for _, text := range []string{
		"POINT(180 10)", "POINT(-180 10)", "POINT(200 10)", "POINT(10 -85.0511287798066)", "POINT(10 85.06)",
		"LINESTRING(0 60,100 89)", "LINESTRING(-100 88,100 -87)", "LINESTRING(170 10,190 30)",
		"POLYGON((-180 -70,0 -60,180 -70,180 -89.9,-180 -89.9,-180 -70))",
		"POLYGON((-60 -60,20 -60,100 -89.999,-60 -60))",
		"POLYGON((0 0,60 60,60 0,0 60,0 0))",
	} {
		check(parse(t, text), Grid{MaxZoom: 5, Buffer: 64})
	}
	for seed := range uint64(40) {
		grid, shapes := randomCase(seed)
		check(shapes[0], Grid{MaxZoom: 5, Buffer: grid.Buffer})
	}

	// Small shapes that end within a unit or so of a buffer's edge, where rounding decides.
	rng := rand.New(rand.NewPCG(2, 0))
	for i := range 150 {
		z, buffer := 4+rng.IntN(21), []int{0, 64, 256}[rng.IntN(3)]
		n := 1 << z
		x := float64(1+rng.IntN(n-3)) + (float64(buffer)+3*rng.Float64()-1)/extent
		y := 1 + rng.Float64()*float64(n-3)
		at := func(dx, dy float64) string {
			lon, lat := lonLat((x+dx)/float64(n), (y+dy)/float64(n))
			return fmt.Sprint(lon, lat)
		}
		format := []string{"POINT(%[1]s)", "LINESTRING(%[1]s,%[2]s)", "POLYGON((%[1]s,%[2]s,%[3]s,%[1]s))"}[i%3]
		check(parse(t, fmt.Sprintf(format, at(0, 0), at(0, 0.4), at(0.7, 0.2))), Grid{MaxZoom: z, Buffer: buffer})
	}
	require.Greater(t, drawn, 5000, "the query renders next to nothing")
}
