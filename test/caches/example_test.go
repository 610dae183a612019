package caches

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

// The other examples are in test/examples, which starts no caches.
func TestTheParcelsExample(t *testing.T) {
	t.Parallel()
	r, registry := rig.New(t), testenv.NewDB(t)
	role, roleURL := r.NewRole() // dropped after the registry, where it has its rights
	variables := map[string]string{"SOURCE_URL": strings.Replace(roleURL, r.Name, registry.Name, 1), "VARNISH_URL": "http://127.0.0.1:1", "NGINX_URL": "http://127.0.0.1:1"}
	r.Example("parcels", variables)
	inner := startProxy(t, "varnish", r.Serve())
	edge := startProxy(t, "nginx", inner.url)
	variables["VARNISH_URL"], variables["NGINX_URL"] = inner.url, edge.url
	r.Example("parcels", variables)

	sample, err := os.ReadFile(filepath.Join(r.Dir, "source.sql"))
	require.NoError(t, err)
	registry.Exec(string(sample))
	registry.Exec(r.CLI("check", "--sql", "--part", "source").Stdout)
	script := r.CLI("check", "--sql", "--part", "source")
	require.Zero(t, script.Status, script)
	registry.Exec(script.Stdout)
	checked := r.CLI("check")
	require.Zero(t, checked.Status, checked)
	assert.Equal(t, "f", registry.Text("SELECT has_column_privilege($1, 'land.owners', 'phone', 'SELECT')", role))

	r.StartWorker()
	refresh(r, "parcels")
	const path = "/tiles/parcels/{z}/{x}/{y}.mvt"
	london, manchester := at(path, rig.TileAt(16, -0.1277, 51.5044)), at(path, rig.TileAt(16, -2.2418, 53.4789))
	owner := func(path string) any {
		features := r.Features([]byte(get(t, edge.url+path).body))
		require.Len(t, features, 1)
		return features[0].Properties["owner"]
	}
	edge.warm(london)
	require.Equal(t, "Harbour Trust", owner(london))

	registry.Exec("UPDATE land.owners SET name = 'Port Authority' WHERE id = 1")
	result := r.Refresh("parcels")
	assert.EqualValues(t, 1, result.RowsProcessed)
	assert.Less(t, result.CachePurgeCount, int64(30))
	refresh(r, "parcels")
	assert.Equal(t, "Port Authority", owner(london))
	assert.Equal(t, "Water Board", owner(manchester))
}
