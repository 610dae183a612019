package examples

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

func TestANightlyShapefile(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Example("shapefile", nil)
	r.StartWorker()
	require.NoError(t, os.MkdirAll(filepath.Join(r.Dir, "drop"), 0o750))
	deliver := func(sample, as string, cut int) {
		data, err := os.ReadFile(filepath.Join(r.Dir, "samples", "zones-"+sample+".zip"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(r.Dir, "drop", "zones-"+as+".zip"), data[:len(data)-cut], 0o600))
	}
	const zones = "SELECT string_agg(id || ' ' || risk, ', ' ORDER BY id) FROM live.flood_zones_active"

	deliver("monday", "1", 0)
	assert.EqualValues(t, 5, r.Refresh("zones").Inserted)
	assert.Equal(t, "-0.11 51.51", r.Text("SELECT round(ST_XMax(geom)::numeric, 2) || ' ' || round(ST_YMax(geom)::numeric, 2) FROM live.flood_zones WHERE id = '001'"))

	deliver("tuesday", "2", 200)
	assert.Contains(t, r.RefreshFails("zones"), "zones-2.zip")
	assert.Equal(t, "001 low, 002 low, 003 high, 004 low, 005 high", r.Text(zones))

	deliver("tuesday", "2", 0)
	result := r.Refresh("zones")
	assert.Equal(t, []int64{1, 1, 1}, []int64{result.Inserted, result.Updated, result.Deleted})
	assert.Equal(t, "001 low, 002 high, 003 high, 004 low, 006 low", r.Text(zones))
	assert.FileExists(t, filepath.Join(r.Dir, "expired", "zones", "2", "14.tiles"))
}
