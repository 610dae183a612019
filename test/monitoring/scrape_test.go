package monitoring

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

const token = "s3cret"

func TestPrometheusSeesAWorkerAndAServer(t *testing.T) {
	f := setup(t)
	var cacheRefuses atomic.Bool
	cache := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if cacheRefuses.Load() {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer cache.Close()
	f.createTable("roads", 30)
	f.createTable("wal", 3)
	require.NoError(t, os.WriteFile(filepath.Join(f.Dir, "monday.csv"), []byte("id,lon,lat\n1,2,3\n"), 0o600))
	f.Configure(fmt.Sprintf(`
roads:
	source: {table: roads}
	target: {table: live.roads}
	schedule: 4m
	sla: {lag: 1m}
	hold: {min_rows: 10}
	gates: [{type: deletes, share: 0.01, action: warn}]
	tiles: {maxzoom: 4, purge: [{type: webhook, name: edge, url: %q, repurge: 0s}]}
wal: {source: {table: wal, capture: logical}, target: {table: live.wal}}
drop: {source: {files: "*.csv", key: [id], settle: 0s}, target: {table: live.drop}, sla: {file_every: 25h}}
joined: {source: {table: wal, where: id IN (SELECT id FROM roads), watch: [{table: roads}]}, target: {table: live.joined}}
new: {source: {table: roads}, target: {table: live.new}}`, cache.URL))
	f.ConfigFile = f.ConfigWith("guarded", "serve: {token: "+token+"}")
	worker := f.spawnWorker()
	server := f.spawn(f.Command("serve", "--listen", "127.0.0.1:0", "--log-format", "json"), `Serving on http://(\S+)\n`)
	guarded := strings.Replace(server.url, "//", "//"+url.UserPassword("any", token).String()+"@", 1)
	prom := f.startPrometheus(worker.url, server.url, token)

	f.await(worker.url, samples{
		`pipeline_state{pipeline="roads",state="new"}`:                   1,
		`batches_total{pipeline="roads"}`:                                0,
		`rows_processed_total{change="deleted",pipeline="new"}`:          0,
		`purges_total{cache="edge",outcome="failed",pipeline="roads"}`:   0,
		`gate_warnings_total{gate="deletes",pipeline="roads"}`:           0,
		`step_duration_seconds_count{pipeline="roads",step="Transform"}`: 0,
	})
	require.Zero(t, f.Int("SELECT count(*) FROM pg_namespace WHERE nspname = 'georefresh'"), "a scrape changes nothing")

	began := time.Now()
	for _, name := range []string{"roads", "wal", "drop", "joined"} {
		f.Refresh(name)
	}
	f.FeaturesAt(server.url + "/tiles/roads/0/0/0.mvt")
	prom.awaitScrapes()

	f.Exec(`
		UPDATE roads SET name = 'new' WHERE id <= 3;
		DELETE FROM roads WHERE id = 4;
		UPDATE roads SET geom = 'SRID=4326;POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))' WHERE id = 5;
		UPDATE roads SET geom = ST_Point(0, 95, 4326) WHERE id = 6`)
	result := f.Refresh("roads")
	require.Positive(t, result.CachePurgeCount)
	f.FeaturesAt(server.url + "/tiles/roads/1/1/0.mvt")
	f.Exec("DELETE FROM live.wal WHERE id <= 2")
	require.Equal(t, 1, f.CLI("verify", "wal").Status)
	counted := f.await(worker.url, samples{
		`batches_total{pipeline="roads"}`:                                 2,
		`rows_processed_total{change="inserted",pipeline="roads"}`:        30,
		`rows_processed_total{change="updated",pipeline="roads"}`:         4,
		`rows_processed_total{change="deleted",pipeline="roads"}`:         1,
		`rows_failed_total{pipeline="roads"}`:                             1,
		`rows_quality_total{pipeline="roads",quality="clean"}`:            33,
		`rows_quality_total{pipeline="roads",quality="repaired"}`:         1,
		`rows_quality_total{pipeline="roads",quality="quarantined"}`:      1,
		`dirty_tiles_total{pipeline="roads"}`:                             float64(result.CachePurgeCount),
		`purges_total{cache="edge",outcome="delivered",pipeline="roads"}`: 2,
		`step_duration_seconds_count{pipeline="roads",step="Apply"}`:      2,
		`gate_warnings_total{gate="deletes",pipeline="roads"}`:            1,
		`source_up{pipeline="joined"}`:                                    1,
		`dead_letters{pipeline="roads"}`:                                  1,
		`active_rows{pipeline="roads"}`:                                   29,
		`sla_lag_seconds{pipeline="roads"}`:                               60,
		`sla_run_every_seconds{pipeline="roads"}`:                         900,
		`drift_keys{kind="missing",pipeline="wal"}`:                       2,
		`source_up{pipeline="drop"}`:                                      1,
	})
	assert.Positive(t, counted[`audit_table_bytes{pipeline="roads"}`])
	assert.Positive(t, counted[`audit_table_bytes{pipeline="joined"}`])
	assert.GreaterOrEqual(t, counted[`last_file_timestamp_seconds{pipeline="drop"}`], float64(began.Unix()))
	assert.NotContains(t, counted, `last_success_timestamp_seconds{pipeline="new"}`)

	f.await(guarded, samples{`dead_letters{pipeline="roads"}`: 1, `drifting{pipeline="wal"}`: 1})
	prom.awaitScrapes()
	prom.checkDashboard()
	prom.checkRules()
	prom.checkManual()
	f.Eventually("each alert is raised once, though two processes report it", func() bool {
		time.Sleep(pollEvery)
		return strings.Join(prom.alerts(), ", ") == "GeorefreshDeadLetters roads, GeorefreshDrifting wal"
	})
	prom.stop()
	f.lint(worker.url)

	cacheRefuses.Store(true)
	f.Exec("UPDATE roads SET name = 'newer' WHERE id = 1")
	f.RefreshFails("roads")
	drain := workflows.HelperIDs("roads", f.Text("SELECT uid FROM georefresh.pipeline WHERE name = 'roads'"))[1]
	defer func() { _ = f.Client.TerminateWorkflow(t.Context(), drain, "", "the test is over") }()
	counted = f.await(worker.url, samples{`pipeline_state{pipeline="roads",state="failed"}`: 1, `purges_pending{cache="edge",pipeline="roads"}`: 1})
	assert.Positive(t, counted[`purges_total{cache="edge",outcome="failed",pipeline="roads"}`])
	assert.Positive(t, counted[`step_errors_total{fault="permanent",pipeline="roads"}`])

	f.Exec("DELETE FROM roads WHERE id > 10")
	f.RefreshFails("roads")
	f.await(worker.url, samples{`holds_total{pipeline="roads"}`: 1})

	// With no worker left, the server still tells how things stand.
	worker.stop()
	tuesday, lastYear := filepath.Join(f.Dir, "tuesday.csv"), time.Now().AddDate(-1, 0, 0)
	require.NoError(t, os.Rename(filepath.Join(f.Dir, "monday.csv"), tuesday))
	require.NoError(t, os.Chtimes(tuesday, lastYear, lastYear))
	f.Exec("ALTER PUBLICATION " + f.Text("SELECT pubname FROM pg_publication") + " SET (publish = 'insert')")
	left := f.await(guarded, samples{
		`pipeline_state{pipeline="roads",state="held"}`: 1,
		`lag_rows{pipeline="roads"}`:                    20,
		`lag_rows{pipeline="drop"}`:                     1,
		`source_up{pipeline="wal"}`:                     0,
	})
	assert.Positive(t, left[`lag_seconds{pipeline="roads"}`])
	assert.Positive(t, left[`purge_lag_seconds{cache="edge",pipeline="roads"}`])
	assert.LessOrEqual(t, left[`lag_seconds{pipeline="drop"}`], time.Since(began).Seconds(), "a file's date is not when it came")
	assert.Contains(t, left, `retained_wal_bytes{pipeline="wal"}`, "a slot that is of no use still fills the disk")
	assert.NotEmpty(t, f.events(server, "some metrics cannot be read"), "the server logs JSON too")
}

// lint has promtool judge the names and the types of the metrics, but for those that Temporal has named.
func (f fixture) lint(url string) {
	var own strings.Builder
	for line := range strings.Lines(f.get(url + "/metrics")) {
		if !strings.Contains(line, "temporal_") {
			own.WriteString(line)
		}
	}
	cmd := exec.CommandContext(f.T.Context(), program(f.T, "promtool"), "check", "metrics")
	cmd.Stdin = strings.NewReader(own.String())
	out, err := cmd.CombinedOutput()
	assert.NoError(f.T, err, "%s", out)
}

func TestBloatIsSeenAndALockedTargetSpoilsNothingElse(t *testing.T) {
	f := setup(t)
	f.createTable("t", 10)
	f.Configure("p: {source: {table: t}, target: {table: live.t}, reindex: never}")
	f.StartWorker()
	f.Refresh("p")
	// Rows that come and go leave their pages in the indexes.
	f.Exec(`
		INSERT INTO live.t SELECT i, '', ST_Point(i % 150, i / 150 % 80, 4326), true, '' FROM generate_series(100, 15000) i;
		DELETE FROM live.t WHERE id >= 100`)
	spatial := f.Text("SELECT indexname FROM pg_indexes WHERE schemaname = 'live' AND indexdef ~ 'gist'")
	bloat := fmt.Sprintf(`index_bloat_ratio{index="live.%s",pipeline="p"}`, spatial)

	lock := f.Begin()
	_, err := lock.Exec(t.Context(), "REINDEX INDEX live."+spatial)
	require.NoError(t, err)
	server := f.Serve()
	assert.NotContains(t, f.await(server, samples{`state_up{pipeline="p"}`: 1, `source_up{pipeline="p"}`: 1}), bloat)
	require.NoError(t, lock.Rollback(t.Context()))
	for deadline := time.Now().Add(rig.Patience); f.scrape(server)[bloat] < 0.9; time.Sleep(pollEvery) {
		require.True(t, time.Now().Before(deadline), "the bloat does not show")
	}
}
