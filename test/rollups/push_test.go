package rollups

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARollupWaitsForAPushedSourcesColumns(t *testing.T) {
	const token = "0123456789abcdefghijklmnopqrstuvwxyz"
	t.Setenv("PUSH_TOKEN", token)
	f := setup(t, twelve)
	f.configure(byKind)
	_, _, err := f.tend(f.open(f.ConfigFile))
	require.NoError(t, err)

	f.keys = `source: {push: {token: "${PUSH_TOKEN}"}}`
	f.configure(byKind)
	f.StartWorker()
	require.Contains(t, strings.Join(f.Refresh("p").Warnings, ""), "live.kinds is not kept until the source's first rows")

	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.Serve()+"/ingest/p", strings.NewReader(
		`{"type":"Feature","id":1,"properties":{"kind":"a","people":5},"geometry":{"type":"Point","coordinates":[1,1]}}`))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.EqualValues(t, 1, f.Refresh("p").Inserted)
	require.Equal(t, []string{"(a,1,24,5)"}, f.Texts("SELECT k::text FROM live.kinds k"))
}
