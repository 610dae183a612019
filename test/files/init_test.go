package files

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/scaffold"
)

func TestInit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	written := func() string {
		text, err := os.ReadFile(f.ConfigFile)
		require.NoError(t, err)
		return string(text)
	}

	const stops = "OBJECTID;Stop ID;Zip: code;Opened;Fare;LNG;Lat\n1;a;01001;2020-01-31;1,5;8,5;47,25\n2;b;01001;2021-01-31;2;8,75;47,5\n"
	f.drop("Stops-1.csv", stops)
	out := f.CLI("init", "drop/Stops-*.csv", "--database", f.URL)
	require.Zero(t, out.Status, out.Stdout+out.Stderr)
	c, err := config.Parse(f.ConfigFile, []byte(written()))
	require.NoError(t, err)
	s := c.Pipelines["stops"].Source
	assert.Equal(t, []string{"Stop ID", "LNG", "Lat"}, append(s.Key, s.Longitude, s.Latitude))
	assert.Equal(t, map[string]string{
		"OBJECTID": "bigint", "Stop ID": "text", "Zip: code": "text", "Opened": "date", "Fare": "double precision", "LNG": "double precision", "Lat": "double precision",
	}, s.Columns)

	require.NoError(t, os.WriteFile(f.ConfigFile, []byte(written()+"task_queue: "+f.TaskQueue), 0o600))
	f.StartWorker()
	require.EqualValues(t, 2, f.Refresh("stops").Inserted)
	assert.Equal(t, "POINT(8.5 47.25)", f.Text(`SELECT ST_AsText(geom) FROM live.stops WHERE "Stop ID" = 'a'`))

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, stops) }))
	defer server.Close()
	out = f.CLI("init", server.URL+"/halts.csv?api_key=hunter2", "--database", f.URL, "--force")
	require.Zero(t, out.Status, out.Stdout+out.Stderr)
	assert.Contains(t, written(), "halts:\n    source:\n      files: ${FILES_URL}")
	assert.NotContains(t, written()+out.Stdout+out.Stderr, "hunter2")

	features := func(ids, properties string) (text string) {
		for i, id := range strings.Fields(ids) {
			text += fmt.Sprintf(`{"type":"Feature","id":%s,"properties":{%s},"geometry":null}`+"\n", id, strings.ReplaceAll(properties, "#", fmt.Sprint(7*i+7)))
		}
		return text
	}
	for content, want := range map[string]string{
		features("5 9 9 11", `"parcel_id":#`):           "key: [id]\n",
		features("1 2", `"code":#`):                     "key: [id]\n",
		features("0 1", `"code":#`):                     "key: [code]\n",
		features("7 14", `"OBJECTID":#,"GlobalID":"#"`): "key: [GlobalID]\n",
		features(`"a.1" "a.2"`, `"parcelId":#`):         "key: [parcelId]\n",
		"fid,valid,wkt\n1,a,\n2,b,\n":                   "key: [fid]  # an export's row number",
		"name,site_id,WKT\na,1,\nb,1,\n":                "key_by: content",
		"id,Geometry\n1,POINT(1 2)\n":                   "geometry: Geometry\n",
	} {
		f.drop("other", content)
		_, err := scaffold.Write(t.Context(), scaffold.Options{Path: f.ConfigFile, Force: true, Database: f.URL, Files: filepath.Join(f.Dir, "drop", "other")})
		require.NoError(t, err, content)
		assert.Contains(t, written(), want, content)
	}
}
