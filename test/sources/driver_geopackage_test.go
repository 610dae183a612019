package sources

import (
	"database/sql"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // the driver
)

func init() {
	drivers["geopackage"] = func(f *fixture) driver {
		return driver{source: "files: layer.gpkg, settle: 0s, key: [id]", publish: func() {
			path := filepath.Join(f.Dir, "layer.gpkg")
			f.writeGeoPackage(path + ".part")
			require.NoError(f.T, os.Rename(path+".part", path))
		}}
	}
}

// writeGeoPackage writes as much of the standard as a reader needs, with id as the primary key.
func (f *fixture) writeGeoPackage(path string) {
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)")
	require.NoError(f.T, err)
	defer db.Close()
	tx, err := db.BeginTx(f.T.Context(), nil)
	require.NoError(f.T, err)

	columns, declared := f.columns(), ""
	for _, c := range columns[1:] {
		declared += ", " + c.name + " " + map[string]string{"text": "TEXT", "bigint": "INTEGER", "numeric": "REAL"}[c.typ]
	}
	_, err = tx.ExecContext(f.T.Context(), `
		CREATE TABLE gpkg_spatial_ref_sys AS SELECT 4326 srs_id, 'EPSG' organization, 4326 organization_coordsys_id, 'undefined' definition;
		CREATE TABLE gpkg_geometry_columns AS SELECT 'layer' table_name, 'shape' column_name, 4326 srs_id;
		CREATE TABLE layer (shape POINT, id INTEGER PRIMARY KEY`+declared+")")
	require.NoError(f.T, err)
	insert, err := tx.PrepareContext(f.T.Context(), "INSERT INTO layer VALUES (?"+strings.Repeat(", ?", len(columns))+")")
	require.NoError(f.T, err)
	defer insert.Close()
	for _, row := range f.features() {
		values := []any{appendXY([]byte("GP\x00\x01\xe6\x10\x00\x00"+"\x01\x01\x00\x00\x00"), row)}
		for _, c := range columns {
			values = append(values, row.Values[c.name])
		}
		_, err = insert.ExecContext(f.T.Context(), values...)
		require.NoError(f.T, err)
	}
	require.NoError(f.T, tx.Commit())
}

func appendXY(to []byte, row feature) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(to, math.Float64bits(row.Lon)), math.Float64bits(row.Lat))
}
