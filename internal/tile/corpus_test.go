//go:build corpus

package tile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkb"

	"github.com/georefresh/georefresh/internal/testenv"
)

func load(t *testing.T, db *testenv.DB, table, name string) {
	t.Helper()
	db.LoadGeoJSONL(table, testenv.Corpus(t, name+".geojsonl.gz"))
}

func shapesOf(t *testing.T, db *testenv.DB, query string) (shapes []geom.T) {
	t.Helper()
	rows, err := db.Pool.Query(t.Context(), "select st_asbinary(geom) from ("+query+") q(geom) where geom is not null")
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var data []byte
		require.NoError(t, rows.Scan(&data))
		g, err := wkb.Unmarshal(data)
		require.NoError(t, err)
		shapes = append(shapes, g)
	}
	require.NoError(t, rows.Err())
	return shapes
}

func TestRealChanges(t *testing.T) {
	for _, tc := range []struct {
		from, to string
		rendered int64 // tiles that ST_AsMVT renders differently
	}{
		{"cities-v1", "cities-v2", 79_645},
		{"counties-2017a", "counties-2017b", 4_176},
	} {
		t.Run(tc.to, func(t *testing.T) {
			db := testenv.NewDB(t)
			load(t, db, "a", tc.from)
			load(t, db, "b", tc.to)
			s := setOf(usual, shapesOf(t, db, `
				select unnest(array[a.geom, b.geom]) from a full join b using (id)
				where (a.properties, a.geom::bytea) is distinct from (b.properties, b.geom::bytea)`)...)
			t.Logf("%d dirty tiles, stored in %d bytes", s.Count(), len(marshal(t, s)))
			assert.GreaterOrEqual(t, s.Count(), tc.rendered)
			assert.InEpsilon(t, tc.rendered, s.Count(), 0.005)
		})
	}
}

func TestRealShapesHoldTheirVertices(t *testing.T) {
	for _, name := range []string{"countries-v4", "seas", "antarctic-claims", "antimeridian-cases", "rivers"} {
		t.Run(name, func(t *testing.T) {
			db := testenv.NewDB(t)
			load(t, db, "a", name)
			s := setOf(Grid{MaxZoom: 18, Buffer: 64}, shapesOf(t, db, "select geom from a")...)
			t.Logf("exact to zoom %d, stored in %d bytes", s.tree.depth, len(marshal(t, s)))
			require.False(t, s.All())
			for _, p := range shapesOf(t, db, `
				select p from a, lateral (select (st_dumppoints(geom)).geom union all select st_pointonsurface(geom) where st_isvalid(geom, 0)) v(p)
				where abs(st_x(p)) < 180 and abs(st_y(p)) < 85`) {
				require.True(t, s.Contains(tileAt(18, p.FlatCoords()[0], p.FlatCoords()[1])), p.FlatCoords())
			}
		})
	}
}
