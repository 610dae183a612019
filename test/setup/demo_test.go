package setup

import (
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDemo(t *testing.T) {
	f := setup(t, "")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)

	demo := f.start(nil, "demo", "--interval=10ms", "--port="+port, "--ui-port="+port, "--db-port="+port)
	database, temporal, ui := demo.await(`Database +postgres://postgres@(\S+?)/`), demo.await(`export TEMPORAL_ADDRESS=(\S+) `), demo.await(`Temporal UI +(\S+)\n`)
	file, lists := demo.await(`Configuration +(.+)\n`), demo.await(`Tile lists +(.+)\n`)
	page, err := http.Get(ui)
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	require.Equal(t, http.StatusOK, page.StatusCode)

	// The columns: inserted, updated, deleted, repaired, dead letters and tiles.
	demo.await(`counties +3,230 +0 +0 +39 +1 +all `)
	demo.await(`quakes +1,500 +0 +0 +0 +0 +all `)
	demo.await(`counties +0 +17 +0 +1 +0 +[1-9]\d* .* 2017b`)
	demo.await(`quakes +[1-5] +1 +[1-5] +0 +0 +[1-9]\d* .* revised: M`)
	demo.await(`counties +0 +0 +0 +0 +1 +0 .* swapped`)
	demo.await(`quakes +[1-5] +0 +[2-6] .* withdrawn: M`)
	demo.await(`counties .* mended: `)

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
	demo := f.start(nil, append([]string{"demo", "--duration=1s", "--interval=10ms"}, anyPorts...)...)
	requireGone := connections(t, demo.await(`Database +postgres://postgres@(\S+?)/`), demo.await(`Temporal +(\S+:\d+)\n`))
	demo.stop(nil)
	requireGone()
	require.Regexp(t, `counties +0 +17 `, demo.output())
}
