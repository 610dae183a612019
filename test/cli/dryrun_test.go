package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDryRun(t *testing.T) {
	f := setup(t, 30, "tiles: {minzoom: 3, maxzoom: 4}", "hold: {min_rows: 10}")
	require.Contains(t, f.run(0, "refresh", f.name, "--dry-run").Stdout,
		"would read the whole source, 30 rows, because it has not run yet\n  the whole layer would be purged\n")
	f.fails(2, "refresh", "unknown", "--dry-run")
	f.fails(2, "refresh", f.name, "--dry-run", "--workflow-id", "x")
	f.fails(2, "refresh", f.name, "--dry-run", "--follow")

	stop := f.StartWorker()
	f.Refresh(f.name)
	stop()
	require.Contains(t, f.run(0, "refresh", f.name, "--dry-run").Stdout, "nothing to apply")

	f.Exec("UPDATE t SET name = 'new' WHERE id = 1; UPDATE t SET geom = ST_Point(1, 1) WHERE id = 2; DELETE FROM t WHERE id > 10")
	cmd := f.Command("refresh", f.name, "--dry-run")
	cmd.Env = append(cmd.Env, "TEMPORAL_ADDRESS="+brokenServer(t))
	text, err := cmd.Output()
	require.NoError(t, err)
	require.Equal(t, f.name+`: would apply 1 batch
  1 updated: 1
  20 deleted: 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, …
  1 dead letter
    2: the geometry has no SRID, and source.srid is not set
  4 dirty tiles, for changes within 0.01000,50.00000,0.30000,50.00000
    zoom  3: 2
    zoom  4: 2
It would be held for `+"`georefresh approve "+f.name+"`"+`, since it deletes 20 of the layer's 30 rows.
This was a dry run. Nothing was changed.
`, string(text))

	requireFields(t, `{"dry_run": true, "batches": 1, "inserted": 0, "updated": 1, "deleted": 20, "unchanged": 0, "repaired": 0,
		"rows_processed": 21, "rows_failed": 1, "cache_purge_count": 4, "held": {"deletes": 20, "layer_rows": 30},
		"tiles": {"whole_layer": false, "count": 4, "bounds": [0.01, 50, 0.3, 50], "zooms": [{"zoom": 3, "count": 2}, {"zoom": 4, "count": 2}]}}`,
		report[object](f, "refresh", f.name, "--dry-run"))
}
