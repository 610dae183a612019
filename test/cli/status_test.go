package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReportsBeforeTheFirstRunChangeNothing(t *testing.T) {
	f := setup(t, 3)
	cmd := f.Command("status", "--json")
	cmd.Env = append(cmd.Env, "TEMPORAL_ADDRESS="+brokenServer(t))
	out, err := cmd.Output()
	require.NoError(t, err)
	all := decode[[]object](t, string(out))
	require.Len(t, all, 1)
	requireFields(t, `{"state": "new", "lag": null, "checkpoint": null, "last_batch": 0, "holds": [], "caches": []}`, all[0])

	require.Contains(t, f.run(0, "status", f.name).Stdout, "it has not run yet")
	require.Equal(t, "[]\n", f.run(0, "batches", f.name, "--json").Stdout)
	require.Equal(t, "[]\n", f.run(0, "dlq", "list", f.name, "--json").Stdout)
	require.Contains(t, f.run(0, "dlq", "list", f.name).Stdout, "no dead letters")
	require.Zero(t, f.Int("SELECT count(*) FROM pg_namespace WHERE nspname = 'georefresh'"))
}

func TestStatus(t *testing.T) {
	f := loaded(t, 10)
	s := f.status()
	requireFields(t, `{"state": "ok", "target": "live.t", "lag": {"changes": 0, "capped": false, "seconds": 0},
		"last_batch": 1, "active_rows": 10, "dead_letters": 0, "queued_keys": 0, "purges_pending": 0, "failure": null}`, s)
	require.NotEmpty(t, s["checkpoint"])
	require.NotEmpty(t, s["caught_up_at"])
	require.Equal(t, f.Text("SELECT lpad(to_hex(checksum), 16, '0') FROM georefresh.pipeline"), s["checksum"])

	f.Exec("UPDATE t SET name = 'new' WHERE id <= 4")
	lag := f.status()["lag"]
	requireFields(t, `{"changes": 4}`, lag)
	require.Positive(t, lag.(object)["seconds"])
	require.Regexp(t, `lag +4 changes, `, f.run(0, "status", f.name).Stdout)
	require.Regexp(t, f.name+` +ok +4 changes, `, f.run(0, "status").Stdout)

	f.Exec("UPDATE georefresh.pipeline SET baseline = 'loading'")
	require.Equal(t, "loading", f.status()["state"])

	f.Exec("ALTER TABLE t DISABLE TRIGGER ALL")
	require.Contains(t, f.status()["lag_unknown"], "the whole source must be read again", "a broken capture must not look caught up")

	f.breakSource()
	s = f.status()
	requireFields(t, `{"lag": null, "active_rows": 10}`, s)
	require.Contains(t, s["lag_unknown"], "the source cannot be read")
	text := f.run(0, "status").Stdout
	require.Contains(t, text, "the source cannot be read")
	require.NotContains(t, text, password)
}

func TestStatusOfACacheThatIsDown(t *testing.T) {
	f := setup(t, 3)
	f.addCacheThatIsDown()
	f.StartWorker()
	out := f.run(0, "refresh", f.name)
	f.endAtCleanup(f.purgeHelper())
	require.Contains(t, out.Stdout, "1 purge pending")
	require.Contains(t, out.Stderr, "warning: purges are pending for the cache edge")

	s := f.status()
	requireFields(t, `{"state": "ok", "purges_pending": 1}`, s)
	cache := s["caches"].([]any)[0]
	requireFields(t, `{"name": "edge", "purges_pending": 1}`, cache)
	require.Contains(t, cache.(object)["last_failure"], "503")
	text := f.run(0, "status", f.name).Stdout
	require.Regexp(t, `cache edge +1 purge pending`, text)
	require.NotContains(t, text+out.Stderr, password)
}

// addCacheThatIsDown configures the pipeline with such a webhook, and returns that line.
func (f fixture) addCacheThatIsDown() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	f.T.Cleanup(server.Close)
	line := fmt.Sprintf(`tiles: {purge: [{type: webhook, name: edge, url: "%s/%s"}]}`, server.URL, password)
	f.configure(line)
	return line
}

func (f fixture) purgeHelper() string {
	return "georefresh-purge-" + f.name + "-" + f.Text("SELECT uid FROM georefresh.pipeline WHERE name = $1", f.name)
}

func TestBatches(t *testing.T) {
	f := loaded(t, 10)
	f.Exec("DELETE FROM t WHERE id <= 2")
	f.Refresh(f.name)
	f.Exec(`UPDATE georefresh.batch SET smoke_failure = 'a row is missing' WHERE number = 1`)

	batches := report[[]object](f, "batches", f.name)
	require.Len(t, batches, 2)
	requireFields(t, `{"batch": 2, "kind": "refresh", "deleted": 2, "smoke_test": "passed"}`, batches[0])
	requireFields(t, `{"batch": 1, "inserted": 10, "smoke_test": "failed", "smoke_failure": "a row is missing"}`, batches[1])
	require.Equal(t, batches[:1], report[[]object](f, "batches", f.name, "--limit", "1"))
	require.Contains(t, f.run(0, "batches", f.name).Stdout, "batch 1 failed its smoke test: a row is missing")
}

func TestDeadLetters(t *testing.T) {
	f := setup(t, 0)
	const nasty = "a\x1b[2J\tb\nc\u009b\u202e\x7f"
	f.Exec("ALTER TABLE t ALTER id TYPE text")
	f.Exec("INSERT INTO t SELECT 'k' || lpad(i::text, 2, '0'), 'far', ST_Point(i, 95, 4326) FROM generate_series(1, 60) i")
	f.Exec("INSERT INTO t VALUES ($1, $1, 'SRID=4326;POINT(NaN 1)')", nasty)
	f.StartWorker()
	f.Refresh(f.name)
	f.Exec(`UPDATE georefresh.dead_letter SET reason = reason || $1, geom = '\x0103ffff' WHERE key = '{k02}'`, nasty)
	f.Exec(`UPDATE georefresh.dead_letter SET geom = NULL, payload = NULL, key = '{k03,NULL}' WHERE key = '{k03}'`)

	raw := f.run(0, "dlq", "list", f.name, "--json").Stdout
	letters := map[string]object{}
	for _, letter := range decode[[]object](t, raw) {
		letters[fmt.Sprint(letter["key"])] = letter
	}
	require.Len(t, letters, 61)
	requireFields(t, `{"batch": 1, "payload": {"id": "k01", "name": "far"}, "geometry": "SRID=4326;POINT(1 95)"}`, letters["k01"])
	require.NotEmpty(t, letters["k01"]["reason"])
	require.NotEmpty(t, letters["k01"]["failed_at"])
	requireFields(t, `{"geometry": "0103ffff"}`, letters["k02"])
	requireFields(t, `{"key": ["k03", null], "geometry": null, "payload": null}`, letters["[k03 <nil>]"])
	requireFields(t, `{"geometry": "SRID=4326;POINT(NaN 1)"}`, letters[nasty])
	require.Len(t, report[[]object](f, "dlq", "list", f.name, "--limit", "2"), 2)

	require.Contains(t, f.run(0, "dlq", "list", f.name).Stdout, "and 11 more")
	text := f.run(0, "dlq", "list", f.name, "--limit", "0").Stdout
	require.Equal(t, 62, strings.Count(text, "\n"), "a heading, and one line for each")
	require.Contains(t, text, "(k03, NULL)")
	require.Contains(t, text, `a\x1b[2J\tb\nc\u009b\u202e\x7f`)
	require.False(t, strings.ContainsAny(text+raw, "\x1b\t\u009b\u202e\x7f"))
}
