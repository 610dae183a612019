//go:build unix

package devstack_test

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/testenv"
)

func options() devstack.Options {
	return devstack.Options{ToolsDir: testenv.ToolsDir(), Log: os.Stderr, NoSync: true}
}

func start(t *testing.T, opts devstack.Options) *devstack.Stack {
	t.Helper()
	stack, err := devstack.Start(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, stack.Stop()) })
	return stack
}

func query(t *testing.T, stack *devstack.Stack, sql string) (value string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), stack.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	require.NoError(t, conn.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func temporal(t *testing.T, stack *devstack.Stack, args ...string) string {
	t.Helper()
	output, err := exec.Command(stack.TemporalCLI, append(args, "--address", stack.TemporalAddress)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func databaseAddress(t *testing.T, databaseURL string) string {
	u, err := url.Parse(databaseURL)
	require.NoError(t, err)
	return u.Host
}

func listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// openTempDir returns a folder that the user who runs PostgreSQL can enter.
func openTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "devstack-test-")
	require.NoError(t, err)
	// A server whose port has closed may still be writing its last files.
	t.Cleanup(func() {
		assert.Eventually(t, func() bool { return os.RemoveAll(dir) == nil }, 30*time.Second, 50*time.Millisecond)
	})
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

func privateTempDir(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o700))
	return dir
}

func TestATemporaryStackWorksAndLeavesNothing(t *testing.T) {
	t.Setenv("TMPDIR", privateTempDir(t))
	t.Setenv("TEMPORAL_ENV", "production")
	stack := start(t, options())
	require.NoError(t, os.Unsetenv("TEMPORAL_ENV"))

	assert.Equal(t, "UTF8 127.0.0.1 300 50 logical", query(t, stack, `SELECT concat_ws(' ',
		current_setting('server_encoding'), current_setting('listen_addresses'), current_setting('max_connections'),
		current_setting('max_prepared_transactions'), current_setting('wal_level'))`))
	// A change of datum needs PROJ's data.
	assert.Equal(t, "POINT(-0.13 51.5)", query(t, stack, "SELECT ST_AsText(ST_Transform(ST_Point(530000, 180000, 27700), 4326), 2)"))
	assert.Regexp(t, `^PostgreSQL \d+\S*, PostGIS 3\.\d`, stack.DatabaseVersion)
	assert.Contains(t, temporal(t, stack, "operator", "cluster", "health"), "SERVING")
	page, err := http.Get("http://" + stack.UIAddress)
	require.NoError(t, err)
	defer page.Body.Close()
	assert.Equal(t, http.StatusOK, page.StatusCode)

	data := query(t, stack, "SHOW data_directory")
	require.NoError(t, stack.Stop())
	assert.NoDirExists(t, filepath.Join(data, "..", ".."))
	for _, address := range []string{databaseAddress(t, stack.DatabaseURL), stack.TemporalAddress, stack.UIAddress} {
		assert.False(t, listening(address), address)
	}
}

func TestAKeptStackHasOneOwnerAndSurvivesARestart(t *testing.T) {
	opts := options()
	opts.Dir, opts.Headless, opts.NoSync = privateTempDir(t), true, false
	// Any install has to happen now, or it could land in this test's spill folder.
	require.NoError(t, devstack.InstallPostgres(t.Context(), opts))
	spillRoot := *devstack.SpillRoot
	*devstack.SpillRoot = openTempDir(t)
	t.Cleanup(func() { *devstack.SpillRoot = spillRoot })

	first := start(t, opts)
	assert.Equal(t, "on", query(t, first, "SHOW fsync"))
	object := query(t, first, "SELECT lo_from_bytea(0, 'kept')::text")
	temporal(t, first, "workflow", "start", "--type", "Any", "--task-queue", "any", "--workflow-id", "kept")
	_, err := devstack.Start(t.Context(), opts)
	require.ErrorContains(t, err, "another georefresh is running")
	require.NoError(t, first.Stop())

	second := start(t, opts)
	assert.Equal(t, "kept", query(t, second, "SELECT encode(lo_get("+object+"), 'escape')"))
	assert.Contains(t, temporal(t, second, "workflow", "describe", "--workflow-id", "kept"), "Any")
	info, err := os.Stat(opts.Dir)
	require.NoError(t, err)
	assert.EqualValues(t, 0o700, info.Mode().Perm(), "a private folder stays private")
}

func TestAFailedStartLeavesNothing(t *testing.T) {
	tmp := openTempDir(t)
	t.Setenv("TMPDIR", tmp)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	opts := options()
	opts.PostgresPort = taken.Addr().(*net.TCPAddr).Port

	_, err = devstack.Start(t.Context(), opts)
	require.ErrorContains(t, err, "is not free")
	left, err := os.ReadDir(tmp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAServerThatExitsIsExplainedByItsLog(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "temporal"), []byte("#!/bin/sh\necho out of luck; exit 3\n"), 0o755))
	t.Setenv("PATH", bin)

	_, err := devstack.Start(t.Context(), devstack.Options{ToolsDir: bin, SkipPostgres: true})
	assert.ErrorContains(t, err, "exit status 3")
	assert.ErrorContains(t, err, "out of luck")
}
