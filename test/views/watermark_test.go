package views

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWatermarkOnAView(t *testing.T) {
	f := setup(t, schema+`
		ALTER TABLE parcels ADD at timestamptz DEFAULT now() - interval '1 hour';
		ALTER TABLE owners ADD at timestamptz DEFAULT now() - interval '1 hour';
		DROP VIEW map;
		CREATE VIEW map AS SELECT p.id, o.name, greatest(p.at, o.at) AS at, geom FROM parcels p JOIN owners o ON o.id = owner_id`)
	f.start("table: map, key: [id], capture: watermark, updated_at: at, lookback: 0s", "batch: {rows: 20}")
	pending := func() int64 {
		p := f.pipeline()
		lag, err := p.Capture.Lag(t.Context(), p.State.Checkpoint, 1)
		require.NoError(t, err)
		return lag.Changes
	}
	require.Zero(t, pending(), "or a following run would never rest")

	slow := f.open("UPDATE owners SET name = 'slow', at = now() WHERE id = 1")
	f.Exec("UPDATE owners SET name = 'quick', at = now() WHERE id = 2; UPDATE parcels SET at = '2999-01-01' WHERE id = 30")
	require.EqualValues(t, 1, pending())
	f.after("", counts{Updated: 4})
	f.after("", counts{})
	require.Zero(t, pending())

	require.NoError(t, slow.Commit(t.Context()))
	f.after("INSERT INTO owners (id, at) VALUES (11, NULL); INSERT INTO parcels (id, owner_id, at) VALUES (31, 11, NULL)", counts{Inserted: 1, Updated: 3})
	f.requireConverged()

	report := f.check()
	requireFinding(t, report, "warning", "misses each row that leaves the source public.map")
	requireFinding(t, report, "warning", `no index serves "at"`)
}
