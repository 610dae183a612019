package rollups

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// twoAreas hold the first eight of [twelve].
const twoAreas = `
	CREATE TABLE areas (id integer PRIMARY KEY, geom geometry);
	INSERT INTO areas SELECT i, ST_MakeEnvelope(i * 4 - 3.5, 0, i * 4 + 0.5, 2, 4326) FROM generate_series(1, 2) i;`

const byArea = "{table: live.by_area, regions: {table: areas}, measures: {n: count(*)}}"

func TestARollupAndAHistoryFeedOtherPipelines(t *testing.T) {
	t.Parallel()
	f := setup(t, twelve+twoAreas)
	f.Configure(`p: {source: {table: t}, target: {table: live.t, history: live.past}, tiles: {maxzoom: 1}, rollups: [` + byArea + `]}
past: {source: {table: live.past, key: [id, valid_from]}, target: {table: copy.past}, tiles: {maxzoom: 1}}
totals:
	source: {table: live.by_area, key: [region], where: region IS NOT NULL}
	target: {table: copy.by_area}
	tiles: {maxzoom: 1}
	rollups: [{table: copy.again, regions: {table: live.by_area, key: region}, measures: {n: sum(n)}}]`)
	f.StartWorker()
	for _, change := range []string{"SELECT", "DELETE FROM t WHERE id IN (1, 5, 6, 7, 8, 12); UPDATE t SET people = 0 WHERE id = 2"} {
		f.Exec(change)
		result := f.Refresh("p")
		require.Empty(t, result.Warnings)
		require.Zero(t, result.Chain[0].RowsFailed+result.Chain[1].RowsFailed)
		f.RequireSame("TABLE live.past", "TABLE copy.past_active")
		f.RequireSame("SELECT region, n FROM live.by_area WHERE region IS NOT NULL", "SELECT region, n FROM copy.again")
	}
}

func TestRegionsThatAreARollupAreAwaited(t *testing.T) {
	t.Parallel()
	f := setup(t, twelve+twoAreas)
	f.configure(byArea, "{table: live.again, regions: {table: live.by_area, key: region}, measures: {n: count(*)}}")
	r := f.open(f.ConfigFile)
	_, notes, err := f.tend(r)
	require.NoError(t, err)
	require.Contains(t, notes, "waits for its regions live.by_area")
	require.Equal(t, "region integer, n bigint, geom geometry(MultiPolygon,4326)", f.columns("live.again"))
}

func TestAFollowingRunNoticesMovedRegions(t *testing.T) {
	t.Parallel()
	f := setup(t, twelve+twoAreas)
	f.configure(byArea)
	f.StartWorker()
	f.Follow("p")
	const dirtied = "SELECT count(*) FROM georefresh.outbox o JOIN georefresh.pipeline l ON l.id = o.pipeline_id WHERE l.owner IS NOT NULL AND NOT whole_layer AND tiles IS NOT NULL"
	f.Exec("UPDATE areas SET geom = ST_MakeEnvelope(4.5, 0, 10.5, 2, 4326) WHERE id = 2")
	f.keys += "\n\tretention: 9d" // an edit ends the term, which would take a minute
	f.configure(byArea)
	f.Eventually("the totals follow, and their tiles are found", func() bool {
		return f.Int("SELECT n FROM live.by_area WHERE region = 2") == 6 && f.Int(dirtied) == 1
	})
}
