package layers

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// oracle holds a layer's purges against what a server without a cache renders.
type oracle struct {
	fixture
	layer         string
	cached, fresh string // servers
	tiles         []string
	viewer        *viewer

	rendered map[string]string
	batch    int64
}

func (f fixture) newOracle(layer, cached, fresh string, tiles []string) *oracle {
	o := &oracle{fixture: f, layer: layer, cached: cached, fresh: fresh, tiles: tiles, viewer: f.watch(cached, layer), batch: f.lastBatch(layer)}
	o.render()
	return o
}

// tilesOver lists those of some zooms over a box.
func tilesOver(west, south, east, north float64, zooms ...int) (tiles []string) {
	for _, z := range zooms {
		from, to := rig.TileAt(z, west, north), rig.TileAt(z, east, south)
		for x := from.X; x <= to.X; x++ {
			for y := from.Y; y <= to.Y; y++ {
				tiles = append(tiles, fmt.Sprintf("%d/%d/%d", z, x, y))
			}
		}
	}
	return tiles
}

// render returns the tiles that look different from before, and those that the cache had dropped.
func (o *oracle) render() (changed, dropped []string) {
	o.T.Helper()
	now := map[string]string{}
	for _, at := range o.tiles {
		path := "/tiles/" + o.layer + "/" + at + ".mvt"
		want, got := o.get(o.fresh+path), o.get(o.cached+path)
		require.Equal(o.T, http.StatusOK, want.status, "%s: %s", path, want.body)
		require.Equal(o.T, want.body, got.body, path)
		require.Equal(o.T, want.Get("ETag"), got.Get("ETag"), path)
		if now[at] = want.body; o.rendered[at] != want.body {
			changed = append(changed, at)
		}
		if got.Get("Georefresh-Cache") == "miss" {
			dropped = append(dropped, at)
		}
	}
	o.rendered = now
	return changed, dropped
}

// listed returns the lines of the layer's tile lists since the last call.
func (o *oracle) listed() (tiles []string) {
	for last := o.lastBatch(o.layer); o.batch < last; {
		o.batch++
		files, err := filepath.Glob(filepath.Join(o.Dir, "expired", o.layer, fmt.Sprint(o.batch), "*"))
		require.NoError(o.T, err)
		for _, file := range files {
			require.Equal(o.T, ".tiles", filepath.Ext(file), "the purge should be exact")
			text, err := os.ReadFile(file)
			require.NoError(o.T, err)
			tiles = append(tiles, strings.Fields(string(text))...)
		}
	}
	return tiles
}

// judge returns the tiles that have changed, and how many were purged.
func (o *oracle) judge(what string) (changed []string, purged int) {
	o.T.Helper()
	what = o.layer + ", after " + what
	listed := o.listed()
	changed, dropped := o.render()
	assert.Subset(o.T, listed, changed, what)
	assert.Subset(o.T, listed, dropped, what)
	distinct := slices.Compact(slices.Sorted(slices.Values(listed)))
	assert.LessOrEqual(o.T, len(distinct), len(changed)+min(len(changed), 2), what)
	assert.ElementsMatch(o.T, distinct, o.viewer.until(func(m message) bool { return m.Batch >= o.batch }), what)
	return changed, len(listed)
}

func TestEveryTileThatChangesIsPurgedAndFewOthers(t *testing.T) {
	f := setup(t)
	const (
		tiles = "tiles: {minzoom: 7, maxzoom: 8, purge: [{type: list, dir: expired}]}"
		hexes = "{table: live.cells, layer: hexes, grid: {shape: hexagon, size: 40000}, group_by: {kind: kind}, measures: {n: count(*), most: max(mag)}, tiles: {properties: [kind, n]}}"
	)
	f.configure(tiles, "rollups: ["+byRegion+"}, "+hexes+"]")
	f.StartWorker()
	require.Zero(t, f.Refresh("p").CachePurgeCount)
	cached := f.Serve()
	fresh, _ := f.ServeAt(f.ConfigWith("fresh", "serve: {cache: 0}"), nil)

	assert.Contains(t, f.get(cached+"/tiles/hexes.json").body, `{"id":"hexes","fields":{"kind":"String","n":"Number"},"minzoom":7,"maxzoom":8}`)
	west := cached + "/tiles/by_region/" + rig.TileAt(8, 7.5, 50).String() + ".mvt"
	features := f.FeaturesAt(west)
	require.Len(t, features, 1)
	assert.EqualValues(t, map[string]any{"region": 1.0, "name": "west", "n": 2.0, "most": 2.0}, features[0].Properties)
	assert.EqualValues(t, 1, features[0].ID)

	area := tilesOver(6, 48, 12, 52, 7, 8)
	regions, cells := f.newOracle("by_region", cached, fresh, area), f.newOracle("hexes", cached, fresh, area)
	for _, step := range []struct {
		sql            string
		regions, cells bool
	}{
		{"INSERT INTO t VALUES (6, NULL, 1, '', 'POINT(10.5 48.5)')", true, true},
		{"UPDATE t SET mag = 9 WHERE id = 3", true, false}, // the cells' tiles do not carry that
		{"UPDATE t SET note = 'x'; DELETE FROM t WHERE id = 5", false, false},
		{"UPDATE t SET geom = 'POINT(10.4 48.4)' WHERE id = 3", true, true},
		{"UPDATE regions SET geom = ST_MakePolygon(ST_SetPoint(ST_ExteriorRing(geom), 1, ST_Point(8.8, 49.8, 4326))) WHERE id = 1", true, false},
		{"UPDATE regions SET geom = ST_MakeEnvelope(9, 48.2, 11, 49.2, 4326) WHERE id = 3", true, false},
	} {
		f.Exec(step.sql)
		result := f.Refresh("p")
		inRegions, first := regions.judge(step.sql)
		inCells, second := cells.judge(step.sql)
		assert.Equal(t, []bool{step.regions, step.cells}, []bool{len(inRegions) > 0, len(inCells) > 0}, step.sql)
		own := f.Int(`SELECT coalesce(sum(dirty_tiles), 0) FROM georefresh.batch b JOIN georefresh.pipeline p ON p.id = pipeline_id
			WHERE name = 'p' AND number = last_batch AND $1::int > 0`, result.Batches)
		assert.EqualValues(t, int(own)+first+second, result.CachePurgeCount, step.sql)
		assert.Zero(t, result.PurgesPending)
	}

	t.Log("a repair")
	f.Exec("UPDATE live.by_region SET n = 99 WHERE region = 1")
	_, err := f.TryVerify(workflows.VerifyInput{Pipeline: "p", Repair: true})
	require.NoError(t, err)
	assert.Contains(t, regions.listed(), rig.TileAt(8, 7.5, 50).String())

	t.Log("an edited rollup, and a removed one")
	epoch := regions.viewer.last.Epoch
	f.configure(tiles, "rollups: ["+strings.Replace(byRegion, "most: max", "least: min", 1)+"}]")
	f.Refresh("p")
	for _, o := range []*oracle{regions, cells} {
		assert.FileExists(t, filepath.Join(f.Dir, "expired", o.layer, fmt.Sprint(o.batch+1), "8.all"))
	}
	assert.EqualValues(t, map[string]any{"region": 1.0, "name": "west", "n": 2.0, "least": 1.0}, f.FeaturesAt(west)[0].Properties)
	regions.viewer.until(func(m message) bool { return m.All && m.Epoch != epoch })
	cells.viewer.until(func(m message) bool { return m.All })
	for _, server := range []string{cached, fresh} { // whose file still has it
		assert.Equal(t, http.StatusNotFound, f.get(server+"/tiles/hexes/"+area[0]+".mvt").status)
	}
	assert.Equal(t, []string{"p", "p/live.by_region"}, f.Texts("SELECT name FROM georefresh.pipeline ORDER BY id"))

	p, err := f.runtime().Find(t.Context(), "p")
	require.NoError(t, err)
	f.Exec("INSERT INTO georefresh.outbox_shape SELECT id, 99, NULL, NULL, false FROM georefresh.pipeline")
	require.NoError(t, p.Remove(t.Context()))
	for _, table := range []string{"pipeline", "batch", "outbox", "outbox_shape", "consumer"} {
		assert.Zero(t, f.Int("SELECT count(*) FROM georefresh."+table), table)
	}
	assert.Equal(t, http.StatusNotFound, f.get(west).status)
}

func TestCellsAtTheEdgeOfTheWorld(t *testing.T) {
	f := setup(t)
	f.configure("tiles: {minzoom: 2, maxzoom: 2, purge: [{type: list, dir: expired}]}", `rollups: [
			{table: metres, grid: {shape: hexagon, size: 300000}, measures: {n: count(*)}},
			{table: cylinder, grid: {size: 500000, srid: 6933}, measures: {n: count(*)}},
			{table: oval, grid: {size: 500000, srid: 54009}, measures: {n: count(*)}},
			{table: europe, grid: {size: 500000, srid: 3035}, measures: {n: count(*)}, serve: false},
			{table: degrees, grid: {size: 7, srid: 4326}, measures: {n: count(*)}}]`)
	f.StartWorker()
	f.Refresh("p")
	cached := f.Serve()
	fresh, _ := f.ServeAt(f.ConfigWith("fresh", "serve: {cache: 0}"), nil)
	all := tilesOver(-180, -85, 180, 85, 2)
	var oracles []*oracle
	for _, name := range []string{"metres", "cylinder", "oval", "degrees"} {
		oracles = append(oracles, f.newOracle(name, cached, fresh, all))
	}

	f.Exec("INSERT INTO t (id, geom) VALUES (6, 'POINT(179.9 -30)'), (7, 'POINT(-140 85)')")
	f.Refresh("p")
	for _, o := range oracles {
		changed, _ := o.judge("rows by the antimeridian and the pole")
		want := []string{"2/3/2", "2/0/0"}
		if o.layer == "oval" { // whose cells by the pole span many meridians
			want = append(want, "2/1/0")
		}
		assert.ElementsMatch(t, want, changed, o.layer)
	}
}
