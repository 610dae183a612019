package monitoring

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/workflows"
)

// brokenDatabase returns the URL of a server that hangs up at once, or else never answers.
func brokenDatabase(t *testing.T, hangsUp bool) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if hangsUp {
				_ = conn.Close()
			} else {
				defer conn.Close()
			}
		}
	}()
	return fmt.Sprintf("postgres://gis:%s@%s/gis?sslmode=disable", token, listener.Addr())
}

func (f fixture) status(name string) (s status.Pipeline) {
	require.NoError(f.T, json.Unmarshal([]byte(f.CLI("status", name, "--json").Stdout), &s))
	return s
}

func TestASourceThatIsDownSpoilsOnlyItsOwnSeries(t *testing.T) {
	f := setup(t)
	healthy, err := strconv.Atoi(cmp.Or(os.Getenv("GEOREFRESH_TEST_PIPELINES"), "1"))
	require.NoError(t, err)
	f.createTable("t", 3)
	names, want := []string{"silent", "gone"}, samples{`state_up{pipeline="silent"}`: 1, `source_up{pipeline="gone"}`: 0}
	for i := range healthy {
		names, want[fmt.Sprintf(`lag_rows{pipeline="p%d"}`, i)] = append(names, fmt.Sprint("p", i)), 1
	}
	configure := func(databases map[string]string) {
		var text strings.Builder
		for _, name := range names {
			fmt.Fprintf(&text, "%s: {source: {table: t, database: %q}, target: {table: live.%[1]s}}\n", name, cmp.Or(databases[name], f.URL))
		}
		f.Configure(text.String())
	}
	configure(nil)
	f.StartWorker()
	for _, name := range names {
		f.Refresh(name)
	}
	f.Exec("UPDATE t SET name = 'new' WHERE id = 1")

	configure(map[string]string{"silent": brokenDatabase(t, false), "gone": brokenDatabase(t, true)})
	run := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "gone"})
	f.Eventually("a step is retried", func() bool { return f.Int("SELECT count(*) FROM georefresh.retry WHERE attempts > 1") > 0 })
	server, began := f.Serve(), time.Now()
	seen := f.await(server, want)
	all := time.Since(began)
	began = time.Now()
	series := len(f.scrape(server))
	t.Logf("%d pipelines: all values after %s; the next scrape, of %d series, took %s", len(names), all, series, time.Since(began))
	assert.NotContains(t, seen, `lag_rows{pipeline="silent"}`)
	assert.NotContains(t, seen, `lag_rows{pipeline="gone"}`, "an unknown lag must not look like none")
	assert.Positive(t, seen[`retrying_seconds{pipeline="gone"}`])
	assert.Zero(t, seen[`retrying_seconds{pipeline="p0"}`])

	retrying := f.status("gone").Retrying
	require.Len(t, retrying, 1)
	assert.Contains(t, retrying[0].Message, "failed to connect")
	text := f.CLI("status", "gone").Stdout
	assert.Contains(t, text, "the step "+retrying[0].Step+" is being retried")
	assert.NotContains(t, text+f.Log(), token)

	configure(nil)
	_, err = f.Wait(run)
	require.NoError(t, err)
	assert.Empty(t, f.status("gone").Retrying)
}

func TestAServerWithoutItsDatabaseSaysSo(t *testing.T) {
	f := setup(t)
	f.DatabaseURL = brokenDatabase(t, true)
	f.Configure("p: {source: {table: t}, target: {table: live.t}}")
	server := f.Serve()
	seen := f.await(server, samples{`state_up{pipeline="p"}`: 0, `cache_tiles`: 0})
	assert.NotContains(t, seen, `dead_letters{pipeline="p"}`)

	f.Configure("q: {source: {table: t}, target: {table: live.t}}")
	assert.NotContains(t, f.await(server, samples{`state_up{pipeline="q"}`: 0}), `state_up{pipeline="p"}`)
}
