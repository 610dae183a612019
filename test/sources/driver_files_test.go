package sources

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

func init() {
	drivers["geojson-lines"] = func(f *fixture) driver {
		return driver{source: "files: layer.geojsonl, settle: 0s, poll: 50ms", publish: func() {
			f.putWhole("layer.geojsonl", joinFeatures(f.features(), "\n"))
		}}
	}

	drivers["geojson-url"] = func(f *fixture) driver {
		var body atomic.Pointer[bytes.Buffer]
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			packed := body.Load().Bytes()
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, packed[len(packed)-8:])) // gzip ends in a checksum
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(packed))
		}))
		f.T.Cleanup(server.Close)
		return driver{source: fmt.Sprintf("files: '%s/layer', poll: 50ms", server.URL), publish: func() {
			var packed bytes.Buffer
			w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
			fmt.Fprintf(w, `{"type":"FeatureCollection","features":[%s]}`, joinFeatures(f.features(), ","))
			require.NoError(f.T, w.Close())
			body.Store(&packed)
		}}
	}

	drivers["changes"] = func(f *fixture) driver {
		number := 0
		return driver{source: "files: 'changes-*.geojsonl', contents: changes, settle: 0s, poll: 50ms", omitsNulls: true, publish: func() {
			written, deleted := f.changes()
			var deletes []byte
			for _, id := range deleted {
				deletes = fmt.Appendf(deletes, `{"type":"Feature","id":%d,"properties":{"_op":"delete"}}`+"\n", id)
			}
			number++
			f.putWhole(fmt.Sprintf("changes-%03d.geojsonl", number), slices.Concat(deletes, joinFeatures(written, "\n")))
		}}
	}
}

func joinFeatures(features []feature, separator string) []byte {
	texts := make([][]byte, len(features))
	for i, row := range features {
		texts[i] = row.geoJSON()
	}
	return bytes.Join(texts, []byte(separator))
}

// putWhole makes a file appear at once, since a follower may be looking.
func (f *fixture) putWhole(name string, content []byte) {
	path := filepath.Join(f.Dir, name)
	require.NoError(f.T, os.WriteFile(path+".part", content, 0o600))
	require.NoError(f.T, os.Rename(path+".part", path))
}
