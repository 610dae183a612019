package geojson_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/ewkbhex"
	"github.com/twpayne/go-geom/encoding/wkt"
	"pgregory.net/rapid"

	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/record"
)

// ewkt decodes a geometry with a library that shares no code with the encoder.
func ewkt(t *testing.T, hex string) string {
	t.Helper()
	if hex == "" {
		return ""
	}
	g, err := ewkbhex.Decode(hex)
	require.NoError(t, err)
	text, err := wkt.Marshal(g)
	require.NoError(t, err)
	return fmt.Sprintf("%d;%s", g.SRID(), text)
}

func shape(kind, coordinates string) string {
	return `{"coordinates":` + coordinates + `,"type":"` + kind + `"}`
}

func TestGeometry(t *testing.T) {
	for given, want := range map[string]string{
		`null`:                                                 "",
		shape("Point", "[ -1.5 ,\n2e1 ]"):                      "4326;POINT (-1.5 20)",
		shape("point", `["1.5", "2"]`):                         "4326;POINT (1.5 2)",
		shape("Point", "[1,2,0]"):                              "4326;POINT Z (1 2 0)",
		shape("Point", "[1,2,NaN]"):                            "4326;POINT (1 2)",
		shape("Point", "[1,2,3,4,5]"):                          "4326;POINT ZM (1 2 3 4)",
		shape("Point", "[ ]"):                                  "4326;POINT EMPTY",
		shape("Polygon", "null"):                               "4326;POLYGON EMPTY",
		shape("LineString", "[[1,2],[3,4,5],]"):                "4326;LINESTRING Z (1 2 0, 3 4 5)",
		shape("MultiPoint", "[[1,2],[3,4]]"):                   "4326;MULTIPOINT (1 2, 3 4)",
		shape("MultiLineString", "[[[1,2],[3,4]]]"):            "4326;MULTILINESTRING ((1 2, 3 4))",
		shape("MultiPolygon", "[[[[0,0],[1,0],[1,1],[0,0]]]]"): "4326;MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))",

		`{"type":"Point","coordinates":[1,2],"bbox":"x","crs":{"type":"name","properties":{"name":"EPSG:27700"}}}`:       "27700;POINT (1 2)",
		`{"geometries":[` + shape("Point", "[1,2]") + `,` + shape("Point", "[1,2,3]") + `],"type":"GeometryCollection"}`: "4326;GEOMETRYCOLLECTION Z (POINT Z (1 2 0), POINT Z (1 2 3))",
	} {
		hex, err := geojson.Geometry([]byte(given), 0)
		require.NoError(t, err, given)
		assert.Equal(t, want, ewkt(t, hex), given)
	}
}

func TestBadGeometry(t *testing.T) {
	for given, cause := range map[string]string{
		shape("Point", "[NaN,2]"):                           "the Point has a coordinate that is NaN",
		shape("Point", "[-Infinity,2]"):                     "infinite",
		shape("Point", `[1,"a,b"]`):                         `the coordinate "a,b", which is no number`,
		shape("Point", `[1,{}]`):                            "which is no number",
		shape("Point", "[1]"):                               "fewer than two numbers",
		shape("Point", "[[1,2]]"):                           "nested too deeply",
		shape("Point", "5"):                                 "not nested deeply enough",
		shape("Polygon", "[[1,2],[3,4]]"):                   "not nested deeply enough",
		shape("Polygon", "[[[1,2],[3,4],[1,2]]]"):           "fewer than three corners",
		shape("LineString", "[[1,2]]"):                      "only one position",
		shape("Circle", "[1,2]"):                            `"Circle" is no type of geometry`,
		`{"type":"Point"}`:                                  `has no "coordinates"`,
		`{"coordinates":[1,2]}`:                             `has no "type"`,
		`{"type":"Point","type":"Polygon"}`:                 "twice",
		`{"type":"GeometryCollection","geometries":[null]}`: "is null, and no geometry",
		shape("Point", "[1,2]") + "x":                       "x follows its end",
		`{"type":"Point","coordinates":[1,`:                 "ends too soon",
		strings.Repeat(`{"geometries":[`, 200):              "limit of 100 levels",
	} {
		_, err := geojson.Geometry([]byte(given), 0)
		assert.ErrorContains(t, err, cause, given)
	}
}

func TestCoordinatesAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,14})?`).Draw(t, "number")
		x, _ := strconv.ParseFloat(text, 64)
		want, _ := ewkbhex.Encode(geom.NewPointFlat(geom.XY, []float64{x, math.Pi}).SetSRID(3857), binary.LittleEndian)
		got, err := geojson.Geometry([]byte(shape("Point", "["+text+",3.141592653589793]")), 3857)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	})
}

func TestFeature(t *testing.T) {
	r := geojson.Feature([]byte(`{"geometry":{"type":"Point","coordinates":[1,2]},"crs":"EPSG:3857","id":"007","type":"Feature","properties":{
		"n":9007199254740993,"x":1.50,"s":"a\n\u00e9 NaN","at":"2020-01-02T03:04:05Z","ok":true,"no":null,"nan":NaN,"inf":-Infinity,"j":{"a": [1, 2]}}}`), 27700)
	assert.Empty(t, r.Problem)
	assert.Equal(t, "3857;POINT (1 2)", ewkt(t, r.Geometry))
	assert.Equal(t, record.Field{Name: "id", Text: "007", Type: record.Text}, r.ID)
	assert.Equal(t, []record.Field{
		{Name: "n", Text: "9007199254740993", Type: record.Bigint},
		{Name: "x", Text: "1.50", Type: record.Double},
		{Name: "s", Text: "a\né NaN", Type: record.Text},
		{Name: "at", Text: "2020-01-02T03:04:05Z", Type: record.Timestamptz},
		{Name: "ok", Text: "true", Type: record.Boolean},
		{Name: "no", Null: true},
		{Name: "nan", Null: true},
		{Name: "inf", Text: "-Infinity", Type: record.Double},
		{Name: "j", Text: `{"a":[1,2]}`, Type: record.JSON},
	}, r.Fields)
}

func TestBadFeatureKeepsItsKey(t *testing.T) {
	deep := strings.Repeat("[", 101) + strings.Repeat("]", 101)
	for given, cause := range map[string]string{
		`{"type":"Feature","geometry":"x","id":7}`:                               `"geometry" is "x", and no object`,
		`{"type":"Feature","id":7}`:                                              geojson.NoGeometry,
		`{"type":"Featre","geometry":null,"id":7}`:                               `its type is "Featre"`,
		`{"properties":3,"geometry":null,"id":7}`:                                `"properties" is 3`,
		`{"properties":{"a":"\ud800"},"geometry":null,"id":7}`:                   "not valid Unicode",
		`{"properties":{"a":1e9999},"geometry":null,"id":7}`:                     "no type holds the number",
		`{"properties":{"a":` + deep + `},"geometry":null,"id":7}`:               "limit of 100 levels",
		`{"geometry":{"type":"Point","coordinates":[1,2],"crs":"local"},"id":7}`: `"local", is not known`,
		`{"id":7,"properties":{"a" 1}}`:                                          "not valid JSON",
	} {
		r := geojson.Feature([]byte(given), 0)
		assert.Contains(t, r.Problem, cause)
		assert.Equal(t, "7", r.ID.Text, given)
		assert.Equal(t, given, string(r.Raw))
	}
}

func TestFields(t *testing.T) {
	first, err := geojson.Field("a", []byte(" 12 "))
	require.NoError(t, err)
	fields, err := geojson.Fields([]record.Field{first}, []byte(`{"b":"x","c":NaN}`))
	require.NoError(t, err)
	assert.Equal(t, []record.Field{{Name: "a", Text: "12", Type: record.Bigint}, {Name: "b", Text: "x", Type: record.Text}, {Name: "c", Null: true}}, fields)

	_, err = geojson.Fields(nil, []byte(`[1]`))
	assert.ErrorContains(t, err, "no JSON object")
	_, err = geojson.Field("a", nil)
	assert.ErrorContains(t, err, "ends too soon")
}

func TestCRS(t *testing.T) {
	named := func(name string) string { return `{"type":"name","properties":{"name":"` + name + `"}}` }
	for given, want := range map[string]int{
		`null`:                                              0,
		named("urn:ogc:def:crs:OGC:1.3:CRS84"):              4326,
		named("urn:ogc:def:crs:EPSG::27700"):                27700,
		named("urn:x-ogc:def:crs:EPSG:6.6:27700"):           27700,
		named("epsg:27700"):                                 27700,
		named("ESRI:102100"):                                3857,
		named("http://www.opengis.net/def/crs/EPSG/0/2154"): 2154,
		`{"type":"EPSG","properties":{"code":2154}}`:        2154,
		`{"type":"EPSG","properties":{"code":"2154"}}`:      2154,
	} {
		srid, err := geojson.CRS([]byte(given))
		require.NoError(t, err, given)
		assert.Equal(t, want, srid, given)
	}
	for _, given := range []string{named("Bessel"), named("EPSG:0"), named("urn:ogc:def:crs,crs:EPSG::27700,crs:EPSG::5701"), `{"type":"link","properties":{"href":"a.prj"}}`, `{}`, `4`} {
		_, err := geojson.CRS([]byte(given))
		assert.ErrorContains(t, err, "its crs", given)
	}
}
