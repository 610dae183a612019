package refresh

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeometries(t *testing.T) {
	f := setup(t, "", byTrigger, "tiles: {maxzoom: 8}")
	f.Refresh("p")
	const same = "" // the shape is stored as it is
	cases := []struct{ name, sql, want, reason string }{
		{name: "bow tie", sql: "'SRID=4326;POLYGON((0 0,2 2,2 0,0 2,0 0))'", want: "MULTIPOLYGON(((0 0,0 2,1 1,0 0)),((1 1,2 2,2 0,1 1)))"},
		{name: "spike", sql: "'SRID=4326;POLYGON((0 0,2 0,2 2,3 3,2 2,0 2,0 0))'", want: "POLYGON((0 0,0 2,2 2,2 0,0 0))"},
		{name: "overlapping parts", sql: "'SRID=4326;MULTIPOLYGON(((0 0,2 0,2 1,0 1,0 0)),((1 0,3 0,3 1,1 1,1 0)))'", want: "POLYGON((0 0,3 0,3 1,0 1,0 0))"},
		{name: "bow tie with Z", sql: "'SRID=4326;POLYGON Z((0 0 5,2 2 5,2 0 5,0 2 5,0 0 5))'", want: "MULTIPOLYGON Z(((0 0 5,0 2 5,1 1 5,0 0 5)),((1 1 5,2 2 5,2 0 5,1 1 5)))"},
		{name: "across 180", sql: "'SRID=4326;POLYGON((170 0,175 0,-170 0,-170 10,-175 10,-175 5,175 5,175 10,170 10,170 0))'",
			want: "MULTIPOLYGON(((170 0,180 0,180 5,175 5,175 10,170 10,170 0)),((-180 0,-170 0,-170 10,-175 10,-175 5,-180 5,-180 0)))"},
		{name: "bow tie in a collection", sql: "'SRID=4326;GEOMETRYCOLLECTION(POINT(9 9),POLYGON((0 0,2 2,2 0,0 2,0 0)))'"},

		{name: "collapsed", sql: "'SRID=4326;POLYGON((0 0,1 1,2 2,0 0))'", reason: "invalid: Self-intersection[1 1]; nothing is left"},
		{name: "line of one point", sql: "'SRID=4326;LINESTRING(1 1,1 1)'", reason: "Too few points"},
		{name: "latitude 95", sql: "ST_Point(0, 95, 4326)", reason: "out of range for SRID 4326"},
		{name: "metres as degrees", sql: "ST_Point(530000, 180000, 4326)", reason: "out of range for SRID 4326"},
		{name: "infinite", sql: "ST_Point('Infinity', 0, 27700)", reason: "out of range"},
		{name: "beyond Mercator", sql: "ST_Point(5e7, 0, 3857)", reason: "out of range for SRID 3857"},
		{name: "NaN point", sql: "ST_Point('NaN', 'NaN', 4326)", reason: "NaN"},
		{name: "half a NaN point", sql: "ST_Point('NaN', 1, 4326)", reason: "NaN"},
		{name: "NaN in a line", sql: "ST_MakeLine(ARRAY[ST_Point(0, 0, 4326), ST_Point('NaN', 1, 4326), ST_Point(2, 2, 4326)])", reason: "NaN"},
		{name: "no SRID", sql: "'POINT(1 1)'", reason: "has no SRID, and source.srid is not set"},
		{name: "unknown SRID", sql: "ST_Point(1, 1, 123456)", reason: "SRID 123456 is not in spatial_ref_sys"},
		{name: "invalid ZM", sql: "'SRID=4326;POLYGON ZM((0 0 1 1,2 2 1 2,2 0 1 3,0 2 1 4,0 0 1 1))'", reason: "would drop its M values"},
		{name: "invalid curve", sql: "'SRID=4326;CURVEPOLYGON(CIRCULARSTRING(0 0,2 0,0 0),(5 5,6 5,6 6,5 5))'", reason: "a curve cannot be repaired"},
		{name: "round the pole", sql: "'SRID=4326;POLYGON((0 70,90 80,170 70,-170 85,-90 72,0 70))'", reason: "crosses longitude 180"},
		{name: "open ring", sql: "'0103000020E6100000010000000400000000000000000000000000000000000000000000000000F03F0000000000000000000000000000F03F000000000000F03F0000000000000000000000000000F03F'",
			want: "POLYGON((0 0,1 0,1 1,0 1,0 0))"},

		{name: "curve", sql: "'SRID=4326;CURVEPOLYGON(CIRCULARSTRING(0 0,2 0,0 0))'", want: same},
		{name: "collection", sql: "'SRID=4326;GEOMETRYCOLLECTION(POINT(1 1),LINESTRING(0 0,1 2),POINT EMPTY)'", want: same},
		{name: "TIN", sql: "'SRID=4326;TIN Z(((0 0 0,0 1 0,1 0 1,0 0 0)))'", want: same},
		{name: "wall", sql: "'SRID=4326;POLYHEDRALSURFACE Z(((0 0 0,9 0 0,9 0 1,0 0 1,0 0 0)))'", want: same},
		{name: "ZM", sql: "'SRID=4326;LINESTRING ZM(0 0 1 2,1 1 3 4)'", want: same},
		{name: "empty", sql: "'SRID=4326;POLYGON EMPTY'", want: same},
		{name: "empty point", sql: "'SRID=4326;POINT EMPTY'", want: same},
		{name: "NULL", sql: "NULL", want: same},
		{name: "pole", sql: "'SRID=4326;POLYGON((-180 -90,180.00000000000006 -90,180 -80,-180 -80,-180 -90))'", want: same},
	}
	var repaired, failed int64
	for i, c := range cases {
		f.Exec("INSERT INTO t VALUES ($1, $2, "+c.sql+")", i, c.name)
		if c.reason != "" {
			failed++
		} else if c.want != same || c.name == "bow tie in a collection" {
			repaired++
		}
	}
	result := f.Refresh("p")
	letters := f.letters()
	for i, c := range cases {
		switch id := f.Text("SELECT $1::int::text", i); {
		case c.reason != "":
			assert.Contains(t, letters[id], c.reason, c.name)
			assert.Equal(t, c.name, f.Text("SELECT max(payload ->> 'name') FROM georefresh.dead_letter WHERE key = $1", "{"+id+"}"))
			assert.Zero(t, f.Int("SELECT count(*) FROM live.t WHERE id = $1", i), c.name)
		case !assert.Empty(t, letters[id], c.name):
		case c.name == "bow tie in a collection":
			assert.Equal(t, "(2,t,t)", f.Text("SELECT (ST_Area(geom), ST_IsValid(geom), ST_AsText(geom) ~ '9 9') FROM live.t WHERE id = $1", i))
		case c.want == same:
			assert.Equal(t, f.Text("SELECT geom FROM t WHERE id = $1", i), f.Text("SELECT geom FROM live.t WHERE id = $1", i), c.name)
		default:
			assert.Equal(t, "t", f.Text(`
				SELECT ST_Equals(geom, want) AND ST_Zmflag(geom) = ST_Zmflag(want) AND ST_IsValid(geom)
				FROM live.t, ST_GeomFromText($2, 4326) want WHERE id = $1`, i, c.want),
				"%s is %s", c.name, f.Text("SELECT ST_AsText(geom) FROM live.t WHERE id = $1", i))
		}
	}
	require.Equal(t, []int64{repaired, failed, int64(len(cases)) - repaired - failed}, []int64{result.Repaired, result.RowsFailed, result.Clean})
	require.Positive(t, result.CachePurgeCount, "no shape has forced a purge of the whole layer")
}

func TestABadRowCostsOneRow(t *testing.T) {
	f := setup(t, fill(1, 10_000), byTrigger, "target: {table: live.t, srid: 3857}", "transform: {expressions: {ratio: 100 / length(name)}}", "tiles: {maxzoom: 4}")
	f.Refresh("p")
	f.Exec(`UPDATE t SET name = CASE id WHEN 40 THEN '' ELSE 'new' END, geom = CASE id
		WHEN 10 THEN ST_Point(0, 95, 4326) WHEN 20 THEN ST_Point('NaN', 'NaN', 4326) WHEN 30 THEN ST_Point(530000, 180000, 4326) ELSE geom END`)
	f.refresh(counts{Batches: 1, Updated: 9996, Failed: 4})
	require.Equal(t, "division by zero", f.letters()["40"])
	require.Equal(t, []string{"n10", "n20", "n30", "n40"}, f.Texts("SELECT name FROM live.t_active WHERE name <> 'new' ORDER BY id"), "the last good versions stay")

	f.Exec("UPDATE t SET geom = spot(id) WHERE id = 10; DELETE FROM t WHERE id = 20; UPDATE t SET name = 'still bad' WHERE id = 30")
	f.refresh(counts{Batches: 1, Updated: 1, Deleted: 1, Failed: 1})
	require.Equal(t, []string{"{30}still bad", "{40}"}, f.Texts("SELECT key || (payload ->> 'name') FROM georefresh.dead_letter ORDER BY key"))
}

func TestSRIDs(t *testing.T) {
	f := setup(t, `INSERT INTO t VALUES
		(1, 'labelled', 'SRID=27700;POINT(530000 180000)'), (2, 'bare', 'POINT(530000 180000)'), (3, 'other', 'SRID=4326;POINT(0 51)'),
		(4, 'far', 'SRID=27700;POINT(330000 680000)')`, byTrigger+", srid: 27700", "transform: {extent: [-1, 51, 1, 52]}")
	f.refresh(counts{Batches: 1, Inserted: 2, Failed: 2})
	require.Equal(t, []string{"SRID=4326;POINT(-0.1284 51.504)", "SRID=4326;POINT(-0.1284 51.504)"}, f.Texts("SELECT ST_AsEWKT(geom, 4) FROM live.t"))
	require.Equal(t, "the geometry has SRID 4326, and source.srid is 27700", f.letters()["3"])
	require.Contains(t, f.letters()["4"], "is not within transform.extent")
}

func TestTheTargetsGeometryType(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ from, value, srid, to string }{
		{"geometry(Polygon, 27700)", "SRID=27700;POLYGON((0 0,2 2,2 0,0 2,0 0))", "4326", "geometry(MultiPolygon,4326)"},
		{"geometry(LineStringZM, 4326)", "SRID=4326;LINESTRING ZM(0 0 1 2,1 1 3 4)", "3857", "geometry(MultiLineStringZM,3857)"},
		{"geometry(PointZ, 4326)", "SRID=4326;POINT Z(9 50 3)", "25832", "geometry(PointZ,25832)"},
		{"geography(Polygon)", "POLYGON((0 0,2 2,2 0,0 2,0 0))", "4326", "geography(MultiPolygon,4326)"},
		{"geography", "POINT(1 2)", "3857", "geometry"},
		{"geometry(Polygon, 4326)", "SRID=4326;POLYGON EMPTY", "3857", "geometry(MultiPolygon,3857)"},
	} {
		t.Run(tc.from, func(t *testing.T) {
			f := setup(t, "ALTER TABLE t ALTER geom TYPE "+tc.from, byTrigger, "target: {table: live.t, srid: "+tc.srid+"}", "tiles: {maxzoom: 6}")
			f.Refresh("p")
			f.Exec("INSERT INTO t VALUES (1, 'a', '" + tc.value + "')")
			f.refresh(counts{Batches: 1, Inserted: 1})
			require.Equal(t, tc.to, f.Text("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'live.t'::regclass AND attname = 'geom'"))
			require.Equal(t, counts{Batches: 1, Unchanged: 1}, countsOf(f.backfill()))
		})
	}
}

func TestRepairAndEmptySettings(t *testing.T) {
	f := setup(t, "INSERT INTO t VALUES (1, 'a', 'SRID=4326;POLYGON((0 0,2 2,2 0,0 2,0 0))'), (2, 'b', NULL)", byTrigger,
		"transform: {repair: never, empty: quarantine}")
	f.refresh(counts{Batches: 1, Failed: 2})
	require.Equal(t, map[string]string{
		"1": "the geometry is invalid: Self-intersection[1 1]; transform.repair is never", "2": "the geometry is NULL or empty",
	}, f.letters())

	f.configure(byTrigger, "transform: {repair: linework}")
	require.EqualValues(t, 1, f.refresh(counts{Batches: 1, Inserted: 2}).Repaired)
	require.Empty(t, f.letters())
}

func TestARepairedShapeSnapsToItsNeighbours(t *testing.T) {
	f := setup(t, `INSERT INTO t VALUES
		(1, 'spiked, and just short of 2', 'SRID=4326;POLYGON((0 0,0.999 0,0.999 1,0 1,-1 2,0 1,0 0))'),
		(2, 'neighbour', 'SRID=4326;POLYGON((1 0,2 0,2 1,1 1,1 0))'),
		(3, 'valid, so left as it is', 'SRID=4326;POLYGON((2.001 0,3 0,3 1,2.001 1,2.001 0))'),
		(4, 'alone', 'SRID=4326;POLYGON((10 0,12 2,12 0,10 2,10 0))')`, byTrigger, "transform: {snap: 0.01}", "tiles: {maxzoom: 6}")
	result := f.refresh(counts{Batches: 2, Inserted: 4})
	require.Equal(t, []int64{2, 2, 1}, []int64{result.Clean, result.Repaired, result.Snapped})
	require.Equal(t, "t", f.Text("SELECT ST_Equals(geom, ST_MakeEnvelope(0, 0, 1, 1, 4326)) FROM live.t WHERE id = 1"))
	require.Equal(t, "2.001", f.Text("SELECT ST_XMin(geom) FROM live.t WHERE id = 3"))
	require.Zero(t, f.backfill().Updated)
}

func TestLargeShapesDoNotHoldUpTheRest(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, "", source, "transform: {slow: {vertices: 100, timeout: 1s}}", "tiles: {maxzoom: 6}")
		f.Refresh("p")
		// The star's thousands of edges all cross each other, which no repair gets through in time.
		f.Exec(`INSERT INTO t VALUES (1, 'large', ST_Buffer(ST_Point(5, 5, 4326), 1, 100)),
			(2, 'star', (SELECT ST_MakePolygon(ST_MakeLine(ST_Point(cos(i % 1501 * 750 * 2 * pi() / 1501), sin(i % 1501 * 750 * 2 * pi() / 1501), 4326) ORDER BY i))
				FROM generate_series(0, 1501) i));` + fill(3, 9))
		result := f.Refresh("p")
		require.Equal(t, []int64{8, 1}, []int64{result.Inserted, result.RowsFailed})
		require.Equal(t, "(refresh,7)", f.Text("SELECT (kind, inserted) FROM georefresh.batch ORDER BY number LIMIT 1"))
		require.Contains(t, f.letters()["2"], "took longer than transform.slow.timeout")
		require.Zero(t, f.Int("SELECT count(*) FROM georefresh.queue"))
	})
}

func TestGeographyAcross180IsCutForAPlane(t *testing.T) {
	f := setup(t, `ALTER TABLE t ALTER geom TYPE geography; INSERT INTO t VALUES (1, 'a', 'POLYGON((171 0,-170 0,-170 10,171 10,171 0))')`,
		byTrigger, "target: {table: live.t, srid: 3857}")
	require.EqualValues(t, 1, f.Refresh("p").Repaired)
	require.Equal(t, "(2,190)", f.Text("SELECT (ST_NumGeometries(geom), round(ST_Area(ST_Transform(geom, 4326)))) FROM live.t"))
}
