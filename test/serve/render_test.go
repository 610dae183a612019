package serve

import (
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/http"
	"testing"

	"github.com/paulmach/orb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/render"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/tile"
)

func TestEveryColumnRenders(t *testing.T) {
	f := setup(t, `
		CREATE TYPE mood AS ENUM ('glad');
		CREATE TABLE t (id bigint PRIMARY KEY, small smallint, amount numeric, huge numeric, ratio real, yes boolean, doc jsonb, list int[],
			at timestamptz, raw bytea, mood mood, nothing text, "a ""b"" $1 {limit} %s" text, geometry text, feature text, kept text, c0 text, geom geometry(Point, 4326));
		INSERT INTO t VALUES (7, -2, 1.25, 1e400, 0.5, true, '{"id": 1}', '{1,2}', '2020-01-02 03:04+01', 'x', 'glad', NULL, '<b>', 'g', 'f', 'k', 'c', 'POINT(1 1)');
		INSERT INTO t (id, geom) VALUES (9007199254740993, 'POINT(1 1)'), (-1, 'POINT(1 1)'), (8, 'POINT(1 1)')`)
	f.change("DELETE FROM t WHERE id = 8")
	f.Exec("ALTER DATABASE " + f.Name + " SET timezone = 'Asia/Tokyo'; ALTER DATABASE " + f.Name + " SET datestyle = 'German'")
	s := f.serve()

	features := f.Features(s.tile(tile.Tile{}).body)
	require.Len(t, features, 3)
	assert.Equal(t, []any{nil, 7.0, nil}, []any{features[0].ID, features[1].ID, features[2].ID})
	assert.Equal(t, map[string]any{
		"id": 7.0, "small": -2.0, "amount": 1.25, "ratio": 0.5, "yes": true, "doc": `{"id": 1}`, "list": "{1,2}", "at": "2020-01-02 02:04:00+00",
		"raw": `\x78`, "mood": "glad", `a "b" $1 {limit} %s`: "<b>", "geometry": "g", "feature": "f", "kept": "k", "c0": "c",
	}, map[string]any(features[1].Properties))
	fields := s.describe().VectorLayers[0].Fields
	assert.Equal(t, []string{"Number", "Boolean", "String"}, []string{fields["amount"], fields["yes"], fields["doc"]})
}

func TestACompositeKeyAndNoProperties(t *testing.T) {
	s := setup(t, `
		CREATE TABLE t (a text, b int, geom geometry(Point, 4326), PRIMARY KEY (a, b));
		INSERT INTO t VALUES ('y', 1, 'POINT(90 0)'), ('x', 10, 'POINT(0 0)'), ('x', 9, 'POINT(-90 0)')`,
		"tiles: {properties: []}", "target: {table: live.t, deletes: hard}").serve()
	var drawn []orb.Geometry
	for _, feature := range s.Features(s.tile(tile.Tile{}).body) {
		assert.Nil(t, feature.ID)
		assert.Empty(t, feature.Properties)
		drawn = append(drawn, feature.Geometry)
	}
	assert.Equal(t, []orb.Geometry{orb.Point{1024, 2048}, orb.Point{2048, 2048}, orb.Point{3072, 2048}}, drawn, "in key order")
}

func TestEveryShapeRenders(t *testing.T) {
	shapes := []struct {
		text     string
		lon, lat float64
		want     []string
	}{
		{"CURVEPOLYGON(CIRCULARSTRING(10 10, 12 10, 10 10))", 11, 10.9, []string{"Polygon"}},
		{"COMPOUNDCURVE(CIRCULARSTRING(20 10, 21 11, 22 10), (22 10, 23 10))", 21, 11, []string{"LineString"}},
		{"GEOMETRYCOLLECTION(POINT(30.1 10.1), GEOMETRYCOLLECTION(CIRCULARSTRING(30 10, 30.1 10.1, 30.2 10)), POLYGON((29 9, 31 9, 31 11, 29 9)))",
			30.1, 10.1, []string{"Point", "LineString", "Polygon"}},
		{"TIN Z (((40 10 1, 42 10 1, 42 12 1, 40 10 1)))", 41.5, 10.5, []string{"Polygon"}},
		{"POLYHEDRALSURFACE Z (((50 10 1, 52 10 1, 52 12 1, 50 10 1)))", 51.5, 10.5, []string{"Polygon"}},
		{"TRIANGLE((60 10, 62 10, 62 12, 60 10))", 61.5, 10.5, []string{"Polygon"}},
		{"MULTISURFACE(CURVEPOLYGON(CIRCULARSTRING(70 10, 72 10, 70 10)))", 71, 10, []string{"Polygon"}},
		{"POINT ZM (80 10 5 6)", 80, 10, []string{"Point"}},
		{"LINESTRING M (90 10 1, 91 10 2)", 90.5, 10, []string{"LineString"}},
		{"POLYGON((-180 -90, 180 -90, 180 -70, -180 -70, -180 -90))", 100, -85, []string{"Polygon"}},
		{"LINESTRING(5 80, 5 90)", 5, 85, []string{"LineString"}},
		{"POINT(0 90)", 0, 85.05, nil},
		{"POINT(180 30)", 180, 30, []string{"Point"}},
		{"POINT(-180 40)", -180, 40, []string{"Point"}},
		{"POINT EMPTY", 0, 0, nil},
		{"GEOMETRYCOLLECTION EMPTY", 0, 0, nil},
	}
	sql := "CREATE TABLE t (id int PRIMARY KEY, geom geometry); INSERT INTO t VALUES (-1, NULL)"
	for i, shape := range shapes {
		sql += fmt.Sprintf(", (%d, 'SRID=4326;%s')", i, shape.text)
	}
	s := setup(t, sql).serve()
	require.EqualValues(t, len(shapes)+1, s.Int("SELECT count(*) FROM live.t"))
	for _, shape := range shapes {
		var kinds []string
		for _, feature := range s.Features(s.tile(rig.TileAt(8, shape.lon, shape.lat)).body) {
			kinds = append(kinds, feature.Geometry.GeoJSONType())
		}
		assert.Equal(t, shape.want, kinds, shape.text)
	}
	assert.Len(t, s.Features(s.tile(tile.Tile{}).body), 15)
	assert.NotNil(t, s.describe().Georefresh.Extent)
}

// Each of these has a projection that refuses, or folds, some part of the globe.
func TestEveryTargetRendersThroughItsIndex(t *testing.T) {
	targets := map[string]string{"degrees": "4326", "mercator": "3857", "utm": "25832", "europe": "3035", "polar": "3413", "sphere": "4326"}
	f := prepare(t, `
		CREATE TABLE t (id int PRIMARY KEY, geom geometry(Point, 4326));
		INSERT INTO t SELECT i, ST_Point(1 + i % 40 / 10.0, 50.01 + i / 40 / 10.0, 4326) FROM generate_series(0, 1599) i;
		CREATE TABLE g AS SELECT id, geom::geography(Point, 4326) FROM t; ALTER TABLE g ADD PRIMARY KEY (id)`)
	text := ""
	for name, srid := range targets {
		source := map[bool]string{false: "t", true: "g"}[name == "sphere"]
		text += fmt.Sprintf("%[1]s: {source: {table: %s}, target: {table: live.%[1]s, srid: %[3]s}}\n", name, source, srid)
	}
	f.Configure(text)
	s := f.serve()
	c, err := config.Load(f.ConfigFile)
	require.NoError(t, err)
	runtime, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer runtime.Close()

	for name := range targets {
		f.Refresh(name)
		count := func(at tile.Tile) int { return len(f.FeaturesAt(fmt.Sprintf("%s/tiles/%s/%s.mvt", s.url, name, at))) }
		for _, z := range []int{0, 3} {
			assert.Equal(t, 1600, count(rig.TileAt(z, 3, 52)), "%s at zoom %d", name, z)
		}
		assert.Equal(t, 200, count(tile.Tile{Z: 2, X: 1, Y: 1}), "%s: the five columns within the buffer", name)

		p, err := runtime.Find(t.Context(), name)
		require.NoError(t, err)
		layer, tx := render.NewLayer(name, p.Target, p.Config.Tiles, 100), f.Begin()
		drawn := func(at tile.Tile) bool {
			got, err := layer.Render(t.Context(), tx, at)
			require.NoError(t, err, "%s %s", name, at)
			return got.Size > 0
		}
		elsewhere := [][2]float64{{99, 0}, {-169, -51}, {180, 20}, {-180, -85.05}, {0, 85.05}}
		assert.True(t, drawn(rig.TileAt(14, 1.3, 51.01)), name)
		for _, place := range elsewhere {
			assert.False(t, drawn(rig.TileAt(14, place[0], place[1])), name)
		}
		var read int
		require.NoError(t, tx.QueryRow(t.Context(), "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = $1", name).Scan(&read))
		assert.Less(t, read, 10, "rows read of %s", name)
		for _, place := range elsewhere {
			assert.False(t, drawn(rig.TileAt(4, place[0], place[1])), name)
		}
		require.NoError(t, tx.Rollback(t.Context()))
	}
}

// The server leaves out shapes that are too small to draw before PostGIS would.
func TestSmallShapesRenderAsInPlainPostGIS(t *testing.T) {
	s := setup(t, `
		CREATE TABLE t (id int PRIMARY KEY, geom geometry(LineString, 4326));
		INSERT INTO t SELECT i, ST_MakeLine(p, ST_Translate(p, size * (i % 2), size * (1 - i % 2)))
		FROM generate_series(1, 900) i, ST_Point(170 + i * 0.000137, 78.1 + i * 0.0000271, 4326) p, power(1.013, i - 1000.0::float8) size`,
		"tiles: {properties: [id]}").serve()
	for z := range 12 {
		at := rig.TileAt(z, 170.06, 78.11)
		want := s.Text(`
			SELECT encode(ST_AsMVT(f, 'p' ORDER BY id), 'hex') FROM (
				SELECT id, ST_AsMVTGeom(ST_Transform(geom, 3857), ST_TileEnvelope($1, $2, $3), 4096, 64) AS geom FROM t) f
			WHERE geom IS NOT NULL`, at.Z, at.X, at.Y)
		data, err := hex.DecodeString(want)
		require.NoError(t, err)
		features := s.Features(s.tile(at).body)
		require.NotEmpty(t, features)
		for _, feature := range features {
			feature.ID = nil
		}
		assert.Equal(t, s.Features(data), features, "zoom %d", z)
	}
}

func TestACrowdedTileIsThinnedEvenly(t *testing.T) {
	f := setup(t, `
		CREATE TABLE t (id int PRIMARY KEY, geom geometry(Point, 4326));
		INSERT INTO t SELECT i, ST_Point(i / 10.0 - 100, 10, 4326) FROM generate_series(1, 2000) i`)
	s := f.serveWith("max_features: 200")
	thinned := s.tile(tile.Tile{})
	assert.Equal(t, "true", thinned.Get("Georefresh-Thinned"))
	features, quarters := f.Features(thinned.body), [4]int{}
	assert.Len(t, features, 200)
	for _, feature := range features {
		quarters[(int(feature.ID.(float64))-1)/500]++
	}
	assert.InDeltaSlice(t, []int{50, 50, 50, 50}, quarters[:], 20)

	f.Exec("UPDATE live.t SET id = id WHERE id % 3 = 0") // moves rows about the heap
	assert.Equal(t, thinned.body, f.serveWith("max_features: 200").tile(tile.Tile{}).body)
	assert.Empty(t, f.serveWith("max_features: 2000").tile(tile.Tile{}).Get("Georefresh-Thinned"))
}

func TestASlowTileIsGivenUpAndLeftAlone(t *testing.T) {
	f := setup(t, cities)
	f.Exec(`
		ALTER TABLE live.t RENAME TO quick;
		CREATE VIEW live.t AS SELECT * FROM live.quick WHERE pg_sleep(600) IS NOT NULL`)
	s := f.serveWith("render_timeout: 100ms")
	for range 3 {
		r := s.get(pathOf(paris))
		assert.Equal(t, http.StatusServiceUnavailable, r.status)
		assert.Contains(t, string(r.body), "serve.render_timeout")
		assertNotKept(t, r)
	}
	assert.LessOrEqual(t, s.renders(), 1)
}
