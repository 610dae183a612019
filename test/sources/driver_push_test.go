package sources

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/stretchr/testify/require"
)

func init() {
	const token, source = "conformance", `push: {token: "${CONFORMANCE_PUSH_TOKEN}"}`
	if err := os.Setenv("CONFORMANCE_PUSH_TOKEN", token); err != nil {
		panic(err)
	}
	drivers["push"] = func(f *fixture) driver {
		file := f.Dir + "/serve.yml"
		f.ConfigureAt(file, "p: {source: {"+source+"}, target: {table: live.t}}")
		url, _ := f.ServeAt(file, nil)
		post := func(lines [][]byte) {
			request, err := http.NewRequestWithContext(f.T.Context(), http.MethodPost, url+"/ingest/p", bytes.NewReader(bytes.Join(lines, []byte("\n"))))
			require.NoError(f.T, err)
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := http.DefaultClient.Do(request)
			require.NoError(f.T, err)
			defer response.Body.Close()
			answer, err := io.ReadAll(response.Body)
			require.NoError(f.T, err)
			require.Equal(f.T, http.StatusAccepted, response.StatusCode, "%s", answer)
		}
		return driver{source: source, omitsNulls: true, publish: func() {
			written, deleted := f.changes()
			var lines [][]byte
			for _, row := range written {
				lines = append(lines, row.geoJSON())
			}
			for _, id := range deleted {
				lines = append(lines, fmt.Appendf(nil, `{"type":"Feature","id":%d,"properties":{"_deleted":true},"geometry":null}`, id))
			}
			for part := range slices.Chunk(lines, 20_000) {
				post(part)
			}
		}}
	}
}
