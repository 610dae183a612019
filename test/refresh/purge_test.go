package refresh

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	pipelines "github.com/georefresh/georefresh/internal/pipeline"
)

// list returns the names of a batch's files, and the tiles in them.
func (f fixture) list(batch int64) (files, tiles []string) {
	f.T.Helper()
	folder := filepath.Join(f.Dir, "expired", "p", strconv.FormatInt(batch, 10))
	entries, err := os.ReadDir(folder)
	require.NoError(f.T, err)
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		require.NoError(f.T, err)
		files, tiles = append(files, entry.Name()), append(tiles, strings.Fields(string(text))...)
	}
	return files, tiles
}

func TestTileLists(t *testing.T) {
	t.Parallel()
	for _, srid := range []string{"4326", "3857"} {
		t.Run(srid, func(t *testing.T) {
			f := setup(t, "ALTER TABLE t ADD note text; INSERT INTO t VALUES (1, 'a', ST_Point(-100, 40, 4326)), (2, 'b', ST_Point(20, -20, 4326))", byTrigger,
				"target: {table: live.t, srid: "+srid+"}", "batch: {rows: 1}", "tiles: {minzoom: 1, maxzoom: 2, properties: [name], purge: [{type: list, dir: expired}]}")
			files, _ := f.list(f.Refresh("p").LastBatch)
			require.Equal(t, []string{"1.all", "2.all"}, files)
			require.NoDirExists(t, filepath.Join(f.Dir, "expired", "p", "1"), "a first load ends in one purge")

			for _, change := range []struct {
				sql   string
				tiles []string
			}{
				{"UPDATE t SET geom = ST_Point(140, -30, 4326) WHERE id = 1", []string{"1/0/0", "1/1/1", "2/0/1", "2/3/2"}},
				{"UPDATE t SET name = 'c' WHERE id = 2", []string{"1/1/1", "2/2/2"}},
				{"UPDATE t SET note = 'not in the tiles' WHERE id = 2", nil},
				{"DELETE FROM t WHERE id = 1", []string{"1/1/1", "2/3/2"}},
			} {
				f.Exec(change.sql)
				result := f.Refresh("p")
				require.EqualValues(t, len(change.tiles), result.CachePurgeCount, change.sql)
				if change.tiles != nil {
					_, tiles := f.list(result.LastBatch)
					require.ElementsMatch(t, change.tiles, tiles, change.sql)
				}
			}
		})
	}
}

func TestAMovedVertexPurgesOnlyTheTilesNearIt(t *testing.T) {
	t.Parallel()
	const (
		polygon = "'SRID=4326;POLYGON((0 0,20 0,20 20,11 20,10 %d,9 20,0 20,0 0))'"
		curved  = "'SRID=4326;CURVEPOLYGON(COMPOUNDCURVE((0 0,20 0,20 20,11 20),CIRCULARSTRING(11 20,10 %d,9 20),(9 20,0 20,0 0)))'"
		inside  = "8/135/120"
		vertex  = "8/135/112"
	)
	for name, tc := range map[string]struct {
		shape, also, tiles, transform string
		whole                         bool
	}{
		"alone":                      {shape: polygon, transform: "exclude: [updated_at]"},
		"with a column not in tiles": {shape: polygon, tiles: "properties: [name]"},
		"with a property":            {shape: polygon, tiles: "properties: [name]", also: ", name = 'b'", whole: true},
		"with a default property":    {shape: polygon, whole: true}, // updated_at
		"with dirty shapes":          {shape: polygon, tiles: "properties: [name], dirty: shapes", whole: true},
		"of a curve":                 {shape: curved, tiles: "properties: [name]", whole: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, "INSERT INTO t VALUES (1, 'a', "+fmt.Sprintf(tc.shape, 21)+")", byTrigger,
				"transform: {"+tc.transform+"}", "tiles: {minzoom: 8, maxzoom: 8, purge: [{type: list, dir: expired}], "+tc.tiles+"}")
			f.Refresh("p")
			f.Exec("UPDATE t SET geom = " + fmt.Sprintf(tc.shape, 22) + tc.also)
			_, tiles := f.list(f.refresh(counts{Batches: 1, Updated: 1}).LastBatch)
			require.Contains(t, tiles, vertex)
			if tc.whole {
				require.Contains(t, tiles, inside)
				require.Greater(t, len(tiles), 15*15)
			} else {
				require.Less(t, len(tiles), 10)
			}
		})
	}
}

func TestDroppingAColumnPurgesTheWholeLayer(t *testing.T) {
	const tiles = "tiles: {maxzoom: 0, purge: [{type: list, dir: expired}]}"
	f := setup(t, fill(1, 2), byTrigger, tiles)
	f.Refresh("p")
	f.configure(byTrigger, tiles, "transform: {exclude: [name]}")
	f.Refresh("p")
	files, _ := f.list(2)
	require.Equal(t, []string{"0.all"}, files)
}

// hook is a cache that answers as it is told to.
type hook struct {
	*httptest.Server
	mu         sync.Mutex
	status     int
	retryAfter string
	requests   int
	purges     []purge
}

type purge struct {
	Batch      int64     `json:"batch"`
	BatchKey   string    `json:"batch_key"`
	BBox       []float64 `json:"bbox"`
	Tiles      []string  `json:"tiles"`
	WholeZooms []int     `json:"whole_zooms"`
}

func newHook(t *testing.T) *hook {
	h := &hook{status: http.StatusOK}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		var p purge
		if h.requests++; json.NewDecoder(r.Body).Decode(&p) == nil && h.status == http.StatusOK {
			h.purges = append(h.purges, p)
		}
		w.Header().Set("Retry-After", h.retryAfter)
		w.WriteHeader(h.status)
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *hook) answer(status int, retryAfter string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status, h.retryAfter, h.requests = status, retryAfter, 0
}

func (h *hook) got() (purges []purge, requests int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.purges, h.requests
}

func (h *hook) batches() (batches []int64) {
	purges, _ := h.got()
	for _, p := range purges {
		batches = append(batches, p.Batch)
	}
	return batches
}

func (h *hook) tiles() string {
	return fmt.Sprintf("tiles: {maxzoom: 1, purge: [{type: webhook, url: %q, secret: hush}, {type: list, dir: expired}]}", h.URL)
}

func TestAWebhookGetsEachBatchOnce(t *testing.T) {
	h := newHook(t)
	f := setup(t, fill(1, 1), byTrigger, h.tiles())
	f.Refresh("p")
	f.Exec("INSERT INTO t VALUES (2, 'b', ST_Point(100, 40, 4326))")
	result := f.Refresh("p")
	f.Refresh("p")
	require.Equal(t, []int64{2, 0}, []int64{result.CachePurgeCount, result.PurgesPending}, "two caches do not double the count")

	purges, _ := h.got()
	require.Len(t, purges, 2)
	require.Equal(t, []int{0, 1}, purges[0].WholeZooms)
	purges[1].WholeZooms = nil
	require.Equal(t, purge{
		Batch: 2, BatchKey: f.Text("SELECT batch_id FROM live.t WHERE id = 2"), BBox: []float64{100, 40, 100, 40}, Tiles: []string{"0/0/0", "1/1/0"},
	}, purges[1])
}

func TestACacheThatIsDownBlocksNothingAndLosesNothing(t *testing.T) {
	h := newHook(t)
	f := setup(t, fill(1, 1), byTrigger, h.tiles())
	f.Refresh("p")
	h.answer(http.StatusInternalServerError, "")
	for i := 2; i <= 3; i++ {
		f.Exec(fill(i, i))
		result := f.refresh(counts{Batches: 1, Inserted: 1})
		require.EqualValues(t, i-1, result.PurgesPending)
		require.Contains(t, result.Warnings[0], "purges are pending for the cache webhook-")
		f.list(result.LastBatch) // the other cache is not held up
	}

	// No further run is needed, and a pause does not stop it.
	f.with(func(r *pipelines.Runtime, _ *pipelines.Pipeline) error { return r.SetPaused(t.Context(), "p", true) })
	h.answer(http.StatusOK, "")
	f.Eventually("the purges are delivered", func() bool { return len(h.batches()) == 3 })
	require.Equal(t, []int64{1, 2, 3}, h.batches())
}

func TestARefusedPurgeFailsTheRunAndIsDeliveredByOneWithNoChange(t *testing.T) {
	h := newHook(t)
	h.answer(http.StatusUnauthorized, "")
	f := setup(t, fill(1, 1), byTrigger, h.tiles())
	require.Contains(t, f.RefreshFails("p"), "refuses purges, which stay pending")
	f.requireConverged()
	require.NoError(t, f.Client.TerminateWorkflow(t.Context(), "georefresh-purge-p-"+f.Text("SELECT uid FROM georefresh.pipeline"), "", "only a run may deliver it"))

	mended := newHook(t) // at another address, even
	f.configure(byTrigger, mended.tiles())
	require.Zero(t, f.refresh(counts{}).PurgesPending)
	require.Equal(t, []int64{1}, mended.batches())
}

func TestRetryAfterHoldsAcrossRuns(t *testing.T) {
	h := newHook(t)
	h.answer(http.StatusTooManyRequests, "3600")
	f := setup(t, fill(1, 1), byTrigger, h.tiles())
	f.Refresh("p")
	f.Exec(fill(2, 2))
	require.EqualValues(t, 2, f.Refresh("p").PurgesPending)
	_, requests := h.got()
	require.Equal(t, 1, requests)
}

func TestPurgesOlderThanTheRetentionBecomeOneCoarsePurge(t *testing.T) {
	h := newHook(t)
	f := setup(t, fill(1, 1), byTrigger, h.tiles())
	f.Refresh("p")
	h.answer(http.StatusTooManyRequests, "3600")
	for i := 2; i <= 4; i++ {
		f.Exec(fill(i, i) + "UPDATE georefresh.batch SET applied_at = now() - interval '8 days'")
		f.Refresh("p")
	}
	require.Equal(t, []string{"4"}, f.Texts("SELECT batch FROM georefresh.outbox"))

	h.answer(http.StatusOK, "")
	f.Exec("UPDATE georefresh.consumer SET not_before = now()")
	require.Zero(t, f.Refresh("p").PurgesPending)
	purges, _ := h.got()
	require.Equal(t, []int64{1, 3, 4}, h.batches())
	require.Equal(t, []int{0, 1}, purges[1].WholeZooms)
}
