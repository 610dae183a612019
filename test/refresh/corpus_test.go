//go:build corpus

package refresh

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/testenv"
)

func (f fixture) load(table, name string) {
	f.LoadGeoJSONL(table, testenv.Corpus(f.T, name+".geojsonl.gz"))
}

func TestCities(t *testing.T) {
	f := setup(t, "", "table: cities")
	f.load("v1", "cities-v1")
	f.load("v2", "cities-v2")
	const columns = "id::bigint, properties ->> 'name' AS name, properties - 'name' AS rest, geom::geometry(Point, 4326)"
	f.Exec("CREATE TABLE cities AS SELECT " + columns + " FROM v1; ALTER TABLE cities ADD PRIMARY KEY (id); CREATE VIEW next AS SELECT " + columns + " FROM v2")
	f.refresh(counts{Batches: 13, Inserted: 127_420})

	f.Exec(`DELETE FROM cities c WHERE NOT EXISTS (SELECT FROM next WHERE id = c.id);
		INSERT INTO cities AS c TABLE next ON CONFLICT (id) DO UPDATE SET name = excluded.name, rest = excluded.rest, geom = excluded.geom
		WHERE c::text <> excluded::text`)
	result := f.refresh(counts{Batches: 3, Inserted: 8293, Updated: 12_350, Deleted: 480})
	require.GreaterOrEqual(t, result.CachePurgeCount, int64(79_645), "so many tiles render differently")
	f.RequireSame("TABLE next", "TABLE live.t_active")

	const versions = "SELECT md5(string_agg(xmin::text, ',' ORDER BY id)) FROM live.t"
	before := f.Text(versions)
	f.refresh(counts{})
	require.Equal(t, before, f.Text(versions))
}

func TestCounties(t *testing.T) {
	f := setup(t, "", "table: counties")
	f.load("counties", "counties-2017a")
	f.load("next", "counties-2017b")
	f.Exec("ALTER TABLE counties ADD PRIMARY KEY (id)")
	require.EqualValues(t, 39, f.refresh(counts{Batches: 1, Inserted: 3230, Failed: 1}).Repaired)
	require.Equal(t, []string{"{51610}"}, f.Texts("SELECT key FROM georefresh.dead_letter"))
	require.Zero(t, f.Int("SELECT count(*) FROM live.t WHERE NOT ST_IsValid(geom)"))

	f.Exec("UPDATE counties c SET properties = n.properties FROM next n WHERE n.id = c.id AND n.properties <> c.properties")
	require.InDelta(t, 4176, f.refresh(counts{Batches: 1, Updated: 17}).CachePurgeCount, 5)
}

func TestNoInvalidShapeIsSmearedRoundTheGlobe(t *testing.T) {
	f := setup(t, "", "table: cases", "tiles: {maxzoom: 6}")
	f.load("cases", "antimeridian-cases")
	f.Exec("ALTER TABLE cases ADD PRIMARY KEY (id)")
	result := f.Refresh("p")
	require.EqualValues(t, 33, result.Inserted+result.RowsFailed)
	require.Positive(t, result.Repaired)
	require.Empty(t, f.Texts(`
		SELECT id FROM live.t JOIN cases c USING (id), ST_DumpSegments(live.t.geom) edge
		WHERE NOT ST_IsValid(c.geom, 0) AND ST_XMax(edge.geom) - ST_XMin(edge.geom) BETWEEN 180.01 AND 359.99`))
}

func TestRealLayersArriveWhole(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"countries-v4", "seas", "antarctic-claims", "rivers", "quakes-2018-week"} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, "", "table: layer", "tiles: {maxzoom: 10}")
			f.load("data", name)
			f.Exec("CREATE TABLE layer (LIKE data, PRIMARY KEY (id))")
			f.Refresh("p")
			f.Exec("INSERT INTO layer TABLE data")
			require.Positive(t, f.Refresh("p").CachePurgeCount)
			require.Empty(t, f.letters())
			f.RequireSame("SELECT id, properties FROM data", "SELECT id, properties FROM live.t")
			f.RequireSame("SELECT id, geom FROM data WHERE ST_IsValid(geom, 0)", "SELECT id, t.geom FROM live.t JOIN data USING (id) WHERE ST_IsValid(data.geom, 0)")
		})
	}
}
