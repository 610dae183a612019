package views

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestAPointFromTwoColumnsNeedsNoPostGISInTheSource(t *testing.T) {
	f := setup(t, "")
	plain := testenv.NewDB(t)
	plain.Exec(`DROP EXTENSION postgis;
		CREATE TABLE shops (id int PRIMARY KEY, lon text, lat numeric);
		INSERT INTO shops VALUES (1, '1', 2), (2, '3', 4), (3, '5', 6), (4, '7', 8), (5, NULL, NULL)`)
	f.Configure("p: {source: {table: shops, database: '" + plain.URL + "', geometry: 'ST_Point(lon::float8, lat, 4326)::geometry(Point, 4326)'}, " +
		"transform: {exclude: [lon, lat]}, target: {table: live.map}}")
	require.Zero(t, f.check().Count(check.Error))
	f.StartWorker()
	f.after("", counts{Inserted: 5})
	require.Equal(t, "POINT", f.Text("SELECT type FROM geometry_columns WHERE (f_table_name, f_geometry_column) = ('map', 'geom')"))

	plain.Exec("UPDATE shops SET lon = (ARRAY['10', 'east', '5', 'NaN'])[id], lat = (ARRAY[20, 4, 95, 'NaN'::numeric])[id] WHERE id <= 4")
	f.after("", counts{Updated: 1, Failed: 3})
	require.Equal(t, []string{"POINT(10 20)", "POINT(3 4)", "POINT(5 6)", "POINT(7 8)", ""}, f.Texts("SELECT ST_AsText(geom) FROM live.map_active ORDER BY id"))
	require.Regexp(t, `^east invalid input syntax`, f.Text("SELECT payload->>'lon' || ' ' || reason FROM georefresh.dead_letter WHERE key = '{2}'"))

	require.ErrorContains(t, f.pipeline().Source.Probe(t.Context(), source.Filter{BBox: config.Box{0, 0, 1, 1}}), "use --where")
}

func TestAComputedGeometryHidesItsNamesake(t *testing.T) {
	f := setup(t, "CREATE TABLE lines (id int PRIMARY KEY, geom text); INSERT INTO lines VALUES (1, 'LINESTRING(0 0,1 1)'), (2, 'LINESTRING(0 0,1 1,2 0)')")
	f.start("table: lines, geometry: 'ST_GeomFromText(geom)', srid: 4326",
		"transform: {rename: {geom: way}, expressions: {points: ST_NPoints(geom)}, slow: {vertices: 2}}")
	f.RequireSame("SELECT id, ST_GeomFromText(geom, 4326), id + 1 FROM lines", "SELECT id, way, points FROM live.map_active")
}
