package console

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

const npmPackage = "../../web/node_modules/maplibre-gl/"

func TestThePinnedMapLibreIsTheNpmPackage(t *testing.T) {
	manifest, err := os.ReadFile(npmPackage + "package.json")
	require.NoError(t, err, "install npm, and run `make test` or `make build`")
	var installed struct{ Version string }
	require.NoError(t, json.Unmarshal(manifest, &installed))
	require.Equal(t, installed.Version, mapLibreVersion)

	for _, file := range []pinned{mapLibre.Script, mapLibre.Worker, mapLibre.Style} {
		content, err := os.ReadFile(npmPackage + "dist/" + file.Name)
		require.NoError(t, err)
		require.Equal(t, integrity(content), file.Integrity, file.Name)
	}
	require.True(t, mapLibreEmbedded(), "run `make test` or `make build`")
}

func TestThePolicyAllowsOnlyThePinnedFilesFromElsewhere(t *testing.T) {
	policy := func(folder string) string {
		w := httptest.NewRecorder()
		page(folder).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		return w.Header().Get("Content-Security-Policy")
	}
	require.NotRegexp(t, `http|unsafe|\*`, policy(""))
	require.Regexp(t, `^default-src 'none'; script-src 'self' 'sha384-\S+' `+mapLibreCDN+`maplibre-gl.mjs; `, policy(mapLibreCDN))
}
