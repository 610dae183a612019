package sources

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const wgs84 = `GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],` +
	`PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]`

func init() {
	drivers["shapefile"] = func(f *fixture) driver {
		return driver{source: "files: layer.zip, settle: 0s", transform: "rename: {feature_co: feature_code}", publish: func() {
			rows := f.features()
			var data bytes.Buffer
			z := zip.NewWriter(&data)
			require.NoError(f.T, z.AddFS(fstest.MapFS{
				"layer.shp": {Data: shp(rows)}, "layer.dbf": {Data: dbf(f.columns(), rows)}, "layer.prj": {Data: []byte(wgs84)},
			}))
			require.NoError(f.T, z.Close())
			path := filepath.Join(f.Dir, "layer.zip")
			require.NoError(f.T, os.WriteFile(path+".part", data.Bytes(), 0o600))
			require.NoError(f.T, os.Rename(path+".part", path))
		}}
	}
}

func shp(rows []feature) []byte {
	const point = 1
	data := make([]byte, 100)
	for i, row := range rows {
		data = binary.BigEndian.AppendUint32(data, uint32(i+1))
		data = appendXY(append(data, 0, 0, 0, 10, point, 0, 0, 0), row)
	}
	binary.BigEndian.PutUint32(data, 9994)
	binary.BigEndian.PutUint32(data[24:], uint32(len(data)/2))
	binary.LittleEndian.PutUint32(data[28:], 1000)
	data[32] = point
	return data
}

// dbf writes UTF-8 without saying so, and cuts names to ten bytes.
func dbf(columns []column, rows []feature) []byte {
	const width = 100
	data := binary.LittleEndian.AppendUint32([]byte{3, 0, 1, 1}, uint32(len(rows)))
	data = binary.LittleEndian.AppendUint16(data, uint16(32*len(columns)+33))
	data = binary.LittleEndian.AppendUint16(data, uint16(width*len(columns)+1))
	data = append(data, make([]byte, 20)...)
	for _, c := range columns {
		block := [32]byte{11: 'N', 16: width}
		if copy(block[:10], c.name); c.typ == "text" {
			block[11] = 'C'
		} else if c.typ == "numeric" {
			block[17] = 5
		}
		data = append(data, block[:]...)
	}
	data = append(data, '\r')
	for _, row := range rows {
		data = append(data, ' ')
		for _, c := range columns {
			cell := bytes.Repeat([]byte{' '}, width)
			if value := row.Values[c.name]; value != nil {
				copy(cell, fmt.Sprint(value))
			}
			data = append(data, cell...)
		}
	}
	return data
}
