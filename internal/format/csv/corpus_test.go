//go:build corpus

package csv

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/testenv"
)

// conformance returns the public test files that match a pattern, by their names.
func conformance(t *testing.T, pattern string) map[string]string {
	t.Helper()
	file, err := os.Open(testenv.Corpus(t, "conformance.tar.gz"))
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	files, archive := map[string]string{}, tar.NewReader(unzipped)
	for {
		member, err := archive.Next()
		if errors.Is(err, io.EOF) {
			require.NotEmpty(t, files)
			return files
		}
		require.NoError(t, err)
		if matches, _ := path.Match(pattern, path.Clean(member.Name)); matches {
			text, err := io.ReadAll(archive)
			require.NoError(t, err)
			files[strings.TrimSuffix(path.Base(member.Name), path.Ext(member.Name))] = string(text)
		}
	}
}

func TestCSVSpectrum(t *testing.T) {
	expected := conformance(t, "csv-spectrum/json/*.json")
	for name, text := range conformance(t, "csv-spectrum/csvs/*.csv") {
		var want, got []map[string]string
		require.NoError(t, json.Unmarshal([]byte(expected[name]), &want), name)
		if strings.HasSuffix(name, "_crlf") && !strings.Contains(text, "\r") { // the published files have lost theirs
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		rows := scanAll(t, text, 16)
		for _, cells := range rows[1:] {
			object := map[string]string{}
			for i, cell := range cells {
				object[rows[0][i]] = cell
			}
			got = append(got, object)
		}
		assert.Equal(t, want, got, name)
	}
}

func TestGeoParquetsWKT(t *testing.T) {
	for name, text := range conformance(t, "wkt-csv/test_data/*.csv") {
		rows, records := scanAll(t, text, 16)[1:], read(t, text, config.Source{}, nil)
		require.Len(t, records, len(rows), name)
		for i, cells := range rows {
			assert.Empty(t, records[i].Problem, name)
			assert.Equal(t, cells[:1], values(records[i:i+1], "col"), name)
			assert.Equal(t, cells[1], strings.TrimPrefix(records[i].Geometry, "SRID=4326;"), name)
		}
	}
}
