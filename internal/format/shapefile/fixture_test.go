package shapefile

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twpayne/go-geom/encoding/ewkbhex"
	"github.com/twpayne/go-geom/encoding/wkt"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const fixtures = "testdata/layers.zip"

// files are the members of a zip, by name.
type files map[string][]byte

// fixture returns a layer that ogr2ogr wrote, as a.shp and so on. It has no .prj, so that it needs no database.
func fixture(t testing.TB, layer string) files {
	z, err := zip.OpenReader(fixtures)
	require.NoError(t, err)
	defer z.Close()
	f := files{}
	for _, extension := range []string{".shp", ".shx", ".dbf"} {
		f["a"+extension], err = fs.ReadFile(z, "layers/"+layer+extension)
		require.NoError(t, err)
	}
	return f
}

func (f files) replace(t *testing.T, name, old, with string) {
	require.Contains(t, string(f[name]), old)
	f[name] = bytes.Replace(f[name], []byte(old), []byte(with), 1)
}

// zipped stores them unpacked, so that a test can find their bytes.
func (f files) zipped(t testing.TB) []byte {
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	for name, data := range f {
		w, err := z.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = w.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, z.Close())
	return out.Bytes()
}

func input(path string, settings config.Source) format.Input {
	return format.Input{
		Name: filepath.Base(path), Settings: settings,
		Open: func() (io.ReadCloser, error) { return os.Open(path) },
		Path: func() (string, error) { return path, nil },
	}
}

func saved(t testing.TB, data []byte) format.Input {
	path := filepath.Join(t.TempDir(), "drop.zip")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return input(path, config.Source{SRID: 4326})
}

func records(t testing.TB, in format.Input) (all []record.Record, err error) {
	err = Read(t.Context(), in, func(r record.Record) error {
		r.Fields = append([]record.Field(nil), r.Fields...)
		all = append(all, r)
		return nil
	})
	return all, err
}

func (f files) read(t *testing.T) []record.Record {
	all, err := records(t, saved(t, f.zipped(t)))
	require.NoError(t, err)
	return all
}

func asText(t *testing.T, geometry string) string {
	if geometry == "" {
		return ""
	}
	g, err := ewkbhex.Decode(geometry)
	require.NoError(t, err)
	text, err := wkt.Marshal(g)
	require.NoError(t, err)
	return strings.ReplaceAll(text, ", ", ",")
}

// pack returns numbers as a shape has them.
func pack(t testing.TB, values ...any) (data []byte) {
	for _, v := range values {
		var err error
		data, err = binary.Append(data, binary.LittleEndian, v)
		require.NoError(t, err)
	}
	return data
}
