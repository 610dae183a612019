package refresh

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/invalidate"
	drawn "github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/internal/tile"
)

// awkwardPairs has each shape in a place of its own: inserted, deleted, edited, and paired with the next.
const awkwardPairs = `
	CREATE TABLE pair AS
	WITH shape AS (
		SELECT row_number() OVER () AS i, g::geometry FROM unnest(ARRAY[
			'POINT(0 0)', 'POINT Z(0 0 5)', 'POINT EMPTY', 'POINT M(0 0 1)', 'MULTIPOINT(EMPTY, 0 0, 1 1)', 'LINESTRING EMPTY',
			'LINESTRING(0 0, 1 0, 1 1, 0 1)', 'LINESTRING ZM(0 0 1 2, 1 0 1 2, 1 1 1 2)', 'MULTILINESTRING(EMPTY, (0 0, 1 1))',
			'POLYGON((0 0, 1 0, 1 1, 0 1, 0 0), (.2 .2, .2 .8, .8 .8, .2 .2))', 'MULTIPOLYGON(EMPTY, ((0 0, 1 0, 1 1, 0 0)))', 'POLYGON EMPTY',
			'GEOMETRYCOLLECTION(POINT(0 0), LINESTRING(0 1, 1 1))', 'GEOMETRYCOLLECTION EMPTY', 'CIRCULARSTRING(0 0, .5 .5, 1 0)',
			'GEOMETRYCOLLECTION(CIRCULARSTRING(0 0, .5 .5, 1 0))', ST_AsText(ST_Buffer('POINT(0 0)'::geometry, .5, 100))]) g
	), placed AS (
		SELECT i, srid, how, ST_Translate(ST_SetSRID(g, 4326), 3 * i, 3 * how + srid / 2000.0 * 70 - 130) AS g
		FROM shape, unnest(ARRAY[4326, 3857]) srid, generate_series(1, 4) how
		UNION ALL
		SELECT 100 + i, 4326, 3, ST_Point(-i / 10.0, 50, 4326) FROM generate_series(1, 1300) i
	)
	SELECT (row_number() OVER ())::integer AS n, how > 2 AS geometry_only,
		ST_Transform(CASE WHEN how <> 1 THEN g END, srid)::bytea AS old_geom,
		ST_Transform(CASE how WHEN 1 THEN g WHEN 4 THEN lead(g) OVER (PARTITION BY srid, how ORDER BY i)
			WHEN 3 THEN CASE WHEN ST_GeometryType(g) = 'ST_LineString' AND NOT ST_IsEmpty(g)
				THEN ST_SetPoint(g, 0, ST_Translate(ST_StartPoint(g), 0, .1)) ELSE ST_Translate(g, 0, .1) END END, srid)::bytea AS new_geom
	FROM placed`

func TestPacksDirtyTheTilesOfTheirMembers(t *testing.T) {
	t.Parallel()
	db := testenv.NewDB(t)
	db.Exec(awkwardPairs)
	packs := outbox.Pack("SELECT *, " + outbox.Packable("old_geom", "new_geom") + " AS packable FROM pair")
	require.Less(t, db.Int("SELECT count(*) FROM ("+packs+") p"), db.Int("SELECT count(*) FROM pair")/10)

	grid := tile.Grid{MaxZoom: 11, Buffer: 64}
	tiles := func(query string) (*tile.Set, []byte) {
		l := &drawn.Layer{Tiles: config.Tiles{Dirty: config.DirtyExact}, Log: slog.New(slog.DiscardHandler)}
		set := tile.NewSet(grid)
		require.NoError(t, invalidate.Mark(t.Context(), l, db.Pool, set, query))
		require.False(t, set.All())
		stored, err := set.MarshalBinary()
		require.NoError(t, err)
		return set, stored
	}
	// Big-endian bytes are neither packed nor taken as they are.
	const throughPostGIS = `SELECT ST_AsEWKB(old_geom::geometry, 'XDR') AS old_geom, ST_AsEWKB(new_geom::geometry, 'XDR') AS new_geom, geometry_only FROM (%s) s`
	exact, want := tiles(fmt.Sprintf(throughPostGIS, "TABLE pair"))
	_, single := tiles("TABLE pair")
	_, packed := tiles(packs)
	require.Equal(t, want, single)
	require.Equal(t, want, packed)

	// To a worker that knows nothing of packs, they are what PostGIS makes of them.
	collections, _ := tiles(fmt.Sprintf(throughPostGIS, packs))
	whole, _ := tiles("SELECT old_geom, new_geom, false AS geometry_only FROM pair")
	count := collections.Count()
	collections.Union(exact)
	require.Equal(t, count, collections.Count())
	require.LessOrEqual(t, count, whole.Count())
}
