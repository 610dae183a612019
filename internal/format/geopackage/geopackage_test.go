package geopackage

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// noCRS spares a test the database.
const noCRS = "UPDATE gpkg_geometry_columns SET srs_id = 0;"

// edited returns the bytes of what ogr2ogr wrote, after some statements.
func edited(t testing.TB, statements string) []byte {
	data, err := os.ReadFile("testdata/layers.gpkg")
	require.NoError(t, err)
	path := save(t, data)
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), "PRAGMA synchronous = off;"+statements)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	data, err = os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func save(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "100% #1.gpkg")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func records(t *testing.T, db pg.DB, path string, settings config.Source) (all []record.Record, err error) {
	in := format.Input{Name: "a.gpkg", Path: func() (string, error) { return path, nil }, Settings: settings, DB: db}
	err = Read(t.Context(), in, func(r record.Record) error {
		r.Fields = slices.Clone(r.Fields)
		all = append(all, r)
		return nil
	})
	return all, err
}

func TestLayersAsOgr2ogrWritesThem(t *testing.T) {
	db := testenv.NewDB(t)
	read := func(layer, statements string) []record.Record {
		path := save(t, edited(t, statements))
		all, err := records(t, db.Pool, path, config.Source{Layer: layer})
		require.NoError(t, err)
		beside, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		assert.Len(t, beside, 1)
		return all
	}
	ewkt := func(r record.Record) string { return db.Text("SELECT ST_AsEWKT($1::text::geometry)", r.Geometry) }

	towns := read("towns", "PRAGMA journal_mode = wal")
	require.Len(t, towns, 2)
	assert.Equal(t, []record.Field{
		{Name: "code", Type: record.Text, Text: "01001"},
		{Name: "name", Type: record.Text, Text: "Zürich"},
		{Name: "people", Type: record.Bigint, Text: "421878"},
		{Name: "area", Type: record.Double, Text: "87.88"},
		{Name: "capital", Type: record.Boolean, Text: "true"},
		{Name: "founded", Type: record.Date, Text: "1218-02-18"},
		{Name: "seen", Type: record.Timestamptz, Text: "2024-05-06T07:08:09.123Z"},
	}, towns[0].Fields)
	for i, f := range towns[1].Fields[1:] {
		assert.Equal(t, record.Field{Name: f.Name, Type: towns[0].Fields[i+1].Type, Null: true}, f)
	}
	assert.Equal(t, record.Field{Name: "objectid", Type: record.Bigint, Text: "2"}, towns[1].ID)
	assert.Equal(t, "SRID=27700;POINT(530000 180000)", ewkt(towns[0]))
	assert.Empty(t, towns[1].Geometry+towns[1].Problem)

	shapes := read("shapes", "")
	require.Len(t, shapes, 10)
	for _, r := range shapes {
		assert.Equal(t, db.Text("SELECT ST_AsEWKT(ST_GeomFromText($1, 4326))", r.Fields[0].Text), ewkt(r))
	}

	ownCode := read("towns", `UPDATE gpkg_spatial_ref_sys SET organization = 'NONE', definition = replace(definition, ',AUTHORITY["EPSG","27700"]', '')`)
	assert.Equal(t, towns, ownCode)
}

func TestABadValueCostsOneFeature(t *testing.T) {
	path := save(t, edited(t, noCRS+`
		DELETE FROM shapes; ALTER TABLE shapes ADD "a ""b""" DATE;
		INSERT INTO shapes VALUES (1, 'text', 'a', 'soon'), (2, NULL, x'00ff', ''), (3, zeroblob(33 << 20), 'large', NULL),
			(4, x'475000010000000001020000000000ff7f', 'claims', NULL)`))
	all, err := records(t, nil, path, config.Source{Layer: "shapes", SRID: 4326})
	require.NoError(t, err)
	var got []string
	for _, r := range all {
		got = append(got, fmt.Sprintf("%s: %s, %s %s; %s", r.Place, r.Fields[0].Text, r.Fields[1].Type, r.Fields[1].Text, r.Problem))
	}
	assert.Equal(t, []string{
		"a.gpkg, feature 1: a, text soon; its geometry lacks a GeoPackage's header",
		`a.gpkg, feature 2: \x00ff, date ; `,
		"a.gpkg, feature 4: claims, date ; its geometry is shorter than its counts say",
		"a.gpkg, feature 3: large, date ; it has over 32 MiB",
	}, got)
}

func widened(columns int) string {
	names := make([]string, columns-1)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	return "DROP TABLE shapes; CREATE TABLE shapes (geom, " + strings.Join(names, ", ") + "); INSERT INTO shapes DEFAULT VALUES"
}

func TestAsManyColumnsAsAllowed(t *testing.T) {
	all, err := records(t, nil, save(t, edited(t, noCRS+widened(record.MaxColumns))), config.Source{Layer: "shapes", SRID: 4326})
	require.NoError(t, err)
	assert.Len(t, all[0].Fields, record.MaxColumns-1)
}

func TestRefusals(t *testing.T) {
	const endless = " AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i AS geom FROM n"
	refused := func(path string, settings config.Source, want string) {
		t.Helper()
		all, err := records(t, nil, path, settings)
		assert.ErrorContains(t, err, want)
		assert.True(t, fault.IsPermanent(err), want)
		assert.Empty(t, all)
	}
	settings := config.Source{Layer: "shapes", SRID: 4326}
	for want, statements := range map[string]string{
		`"shapes" is a view`:                       "DROP TABLE shapes; CREATE VIEW shapes" + endless,
		`"gpkg_geometry_columns" is a view`:        "DROP TABLE gpkg_geometry_columns; CREATE VIEW gpkg_geometry_columns" + endless,
		"or a virtual table":                       "DROP TABLE shapes; CREATE VIRTUAL TABLE shapes USING rtree(id, geom, b)",
		`the column "big" of "shapes" is computed`: "ALTER TABLE shapes ADD big AS (upper(wkt))",
		`lacks the table "gpkg_geometry_columns"`:  "DROP TABLE gpkg_geometry_columns",
		"has no layer of features":                 "DELETE FROM gpkg_geometry_columns",
		`lacks its geometry column "geom"`:         "ALTER TABLE shapes DROP geom",
		"has over 1000 columns":                    widened(record.MaxColumns + 1),
	} {
		refused(save(t, edited(t, noCRS+statements)), settings, want)
	}

	whole := edited(t, noCRS)
	path := save(t, whole)
	refused(path, config.Source{}, `a.gpkg has 2 layers: "towns", "shapes"; name one in source.layer`)
	refused(path, config.Source{Layer: "towns"}, "does not say which CRS it is in; set source.srid")
	refused(save(t, whole[:len(whole)-1]), settings, "is cut off after")
	refused(save(t, whole[1:]), settings, "does not begin as a GeoPackage does")
	holed := slices.Clone(whole)
	clear(holed[strings.LastIndex(string(whole), "TIN Z")/512*512:][:512])
	refused(save(t, holed), settings, "is damaged")
	require.NoError(t, os.WriteFile(path+"-wal", []byte("pages"), 0o600))
	refused(path, settings, "close it in the program that writes it")
}

func FuzzRead(f *testing.F) {
	whole := edited(f, noCRS+"DROP TABLE gpkg_spatial_ref_sys; VACUUM")
	f.Add(uint16(30), []byte{0xff})
	f.Add(uint16(len(whole)-600), []byte{0, 0, 0, 2})
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		data := slices.Clone(whole)
		copy(data[int(at)%len(data):], patch)
		if _, err := records(t, nil, save(t, data), config.Source{Layer: "shapes", SRID: 4326}); err != nil {
			require.True(t, fault.IsPermanent(err), err)
		}
	})
}
