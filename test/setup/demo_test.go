package setup

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", url, body)
	return string(body)
}

func TestDemo(t *testing.T) {
	f := setup(t, "")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)

	demo := f.start(nil, "demo", "--interval=10ms", "--port="+port, "--ui-port="+port, "--db-port="+port, "--console-port="+port)
	database, temporal, ui := demo.await(`Database +postgres://postgres@(\S+?)/`), demo.await(`export TEMPORAL_ADDRESS=(\S+) `), demo.await(`Temporal UI +(\S+)\n`)
	file, lists := demo.await(`Configuration +(.+)\n`), demo.await(`Tile lists +(.+)\n`)
	get(t, ui)

	// The columns: inserted, updated, deleted, repaired, dead letters and tiles.
	demo.await(`counties +3,230 +0 +0 +39 +1 +all `)
	demo.await(`quakes +1,500 +0 +0 +0 +0 +all `)
	console := demo.await(`(?s)first load of a week.*Watch the live map at (http://127\.0\.0\.1:\d+/)`)
	demo.await(`counties +0 +17 +0 +1 +0 +[1-9]\d* .* 2017b`)
	demo.await(`quakes +[1-5] +1 +[1-5] +0 +0 +[1-9]\d* .* revised: M`)
	demo.await(`counties +0 +0 +0 +0 +1 +0 .* swapped`)
	demo.await(`quakes +[1-5] +0 +[2-6] .* withdrawn: M`)
	demo.await(`counties .* mended: `)

	overview := get(t, console+"api/pipelines")
	require.Equal(t, 2, strings.Count(overview, `"following":true`), overview)
	require.Contains(t, overview, ui+"/namespaces/default/workflows/georefresh-counties")
	require.Contains(t, get(t, console), "<title>georefresh</title>")
	require.Contains(t, get(t, console+"tiles/counties/0/0/0.mvt"), "Autauga")
	require.Contains(t, overview, `"measures":["quakes","strongest"]`)
	require.Contains(t, get(t, console+"tiles/quakes_by_county/0/0/0.mvt"), "Riverside")

	db, err := pgx.Connect(t.Context(), "postgres://postgres@"+database+"/postgres")
	require.NoError(t, err)
	defer db.Close(t.Context())
	_, err = db.Exec(t.Context(), "UPDATE counties SET name = upper(name) WHERE state = '48'")
	require.NoError(t, err)
	demo.await(`counties +0 +2[5-7]\d +0 `) // It may share a batch with one of the demo's changes.

	written, err := filepath.Glob(filepath.Join(lists, "counties", "*", "12.tiles"))
	require.NoError(t, err)
	require.NotEmpty(t, written)
	letters := f.run([]string{"GEOREFRESH_CONFIG=" + file, "TEMPORAL_ADDRESS=" + temporal}, "dlq", "list", "counties")
	require.Contains(t, letters.Stdout, "51610", letters.Stderr)

	requireGone := connections(t, database, temporal)
	demo.stop(syscall.SIGTERM)
	requireGone()
	require.NoDirExists(t, filepath.Dir(file))
	require.NotRegexp(t, "level=|error", demo.output())
}

func TestDemoEndsByItself(t *testing.T) {
	f := setup(t, "")
	demo := f.start(nil, append([]string{"demo", "--duration=1s", "--console-port=0", "--interval=10ms"}, anyPorts...)...)
	requireGone := connections(t, demo.await(`Database +postgres://postgres@(\S+?)/`), demo.await(`Temporal +(\S+:\d+)\n`))
	demo.stop(nil)
	requireGone()
	require.Regexp(t, `counties +0 +17 `, demo.output())
}
