// Package cli tests the commands through the real binary, on real PostGIS and real Temporal.
package cli

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so by default more of them run at once than there may be cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// fixture is one pipeline, from the table t to live.t. Its name is unique, as its schedule's must be.
type fixture struct {
	*rig.Rig
	name string
}

// setup makes t with so many rows. It starts no worker. more holds further keys of the pipeline.
func setup(t *testing.T, rows int, more ...string) fixture {
	t.Helper()
	t.Parallel()
	return setupAlone(t, rows, more...)
}

// setupAlone is setup for a test that needs Temporal's answers within seconds, and so must not run beside the others.
func setupAlone(t *testing.T, rows int, more ...string) fixture {
	t.Helper()
	f := fixture{Rig: rig.New(t), name: rig.Unique("p")}
	f.Exec("CREATE TABLE t (id bigint PRIMARY KEY, name text, geom geometry)")
	f.Exec("INSERT INTO t SELECT i, 'n' || i, ST_Point(i / 100.0, 50, 4326) FROM generate_series(1, $1::int) i", rows)
	f.configure(more...)
	return f
}

// loaded is setup with a worker, after the first refresh.
func loaded(t *testing.T, rows int, more ...string) fixture {
	t.Helper()
	f := setup(t, rows, more...)
	f.StartWorker()
	f.Refresh(f.name)
	return f
}

func (f fixture) configure(more ...string) { f.Configure(pipeline(f.name, "live.t", more...)) }

func pipeline(name, target string, more ...string) string {
	return fmt.Sprintf("%s:\n\tsource: {table: t}\n\ttarget: {table: %s}\n\t%s\n", name, target, strings.Join(more, "\n\t"))
}

// run requires a command to end with a status.
func (f fixture) run(status int, args ...string) rig.Output {
	f.T.Helper()
	out := f.CLI(args...)
	require.Equal(f.T, status, out.Status, "georefresh %v:\n%s%s", args, out.Stdout, out.Stderr)
	return out
}

// fails requires a command to end with a status and an empty stdout, and returns its stderr.
func (f fixture) fails(status int, args ...string) string {
	f.T.Helper()
	out := f.run(status, args...)
	require.Empty(f.T, out.Stdout)
	return out.Stderr
}

// object is JSON as a script sees it, so that a renamed field fails a test.
type object = map[string]any

// report requires a command with --json to succeed and print exactly one value.
func report[T any](f fixture, args ...string) T {
	f.T.Helper()
	return decode[T](f.T, f.run(0, append(args, "--json")...).Stdout)
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// requireFields requires a JSON object to have the fields of another.
func requireFields(t testing.TB, want string, got any) {
	t.Helper()
	require.IsType(t, object{}, got)
	for field, value := range decode[object](t, want) {
		require.Contains(t, got, field)
		require.Equal(t, value, got.(object)[field], "%s in %v", field, got)
	}
}

func (f fixture) status() object {
	f.T.Helper()
	return report[object](f, "status", f.name)
}

func (f fixture) refresh(args ...string) workflows.Result {
	f.T.Helper()
	return report[workflows.Result](f, append([]string{"refresh", f.name}, args...)...)
}

func (f fixture) activeRows() int { return int(f.Int("SELECT count(*) FROM live.t_active")) }

func (f fixture) workflowStatus(id string) enums.WorkflowExecutionStatus {
	f.T.Helper()
	run, err := f.Client.DescribeWorkflow(context.Background(), id, "")
	require.NoError(f.T, err)
	return run.Status
}

// endAtCleanup keeps a workflow from outliving the test on the shared server.
func (f fixture) endAtCleanup(id string) string {
	f.T.Cleanup(func() { _ = f.Client.TerminateWorkflow(context.Background(), id, "", "the test has ended") })
	return id
}

// blockApply makes a change pending that cannot be applied until release is called.
func (f fixture) blockApply() (release func()) {
	f.Exec("UPDATE t SET name = name || '+' WHERE id = 1")
	tx := f.Begin()
	_, err := tx.Exec(context.Background(), "LOCK TABLE live.t IN SHARE MODE")
	require.NoError(f.T, err)
	return func() { require.NoError(f.T, tx.Rollback(context.Background())) }
}

func (f fixture) awaitBlocked() {
	f.T.Helper()
	f.Eventually("Apply waits for the lock", func() bool {
		return f.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'") > 0
	})
}

// background is a command that runs while the test goes on.
type background struct {
	fixture
	cmd *exec.Cmd
	dir string
}

func (f fixture) spawn(args ...string) background {
	f.T.Helper()
	b := background{fixture: f, cmd: f.Command(args...), dir: f.T.TempDir()}
	create := func(name string) *os.File {
		file, err := os.Create(filepath.Join(b.dir, name))
		require.NoError(f.T, err)
		f.T.Cleanup(func() { _ = file.Close() })
		return file
	}
	b.cmd.Stdout, b.cmd.Stderr = create("stdout"), create("stderr")
	require.NoError(f.T, b.cmd.Start())
	f.T.Cleanup(func() { _ = b.cmd.Wait() })
	return b
}

func (b background) read(name string) string {
	text, err := os.ReadFile(filepath.Join(b.dir, name))
	require.NoError(b.T, err)
	return string(text)
}

func (b background) awaitStderr(text string) {
	b.T.Helper()
	b.Eventually("stderr has "+text, func() bool { return strings.Contains(b.read("stderr"), text) })
}

func (b background) wait(status int) rig.Output {
	b.T.Helper()
	_ = b.cmd.Wait()
	out := rig.Output{Stdout: b.read("stdout"), Stderr: b.read("stderr"), Status: b.cmd.ProcessState.ExitCode()}
	require.Equal(b.T, status, out.Status, "%s%s", out.Stdout, out.Stderr)
	return out
}

const password = "hunter2-secret"

// brokenServer returns the address of a server that hangs up on everyone.
func brokenServer(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func brokenDatabase(t testing.TB) string {
	return "postgres://someone:" + password + "@" + brokenServer(t) + "/db"
}

// breakSource moves the pipeline's source to a database that is down.
func (f fixture) breakSource() {
	f.Configure(fmt.Sprintf("%s:\n\tsource: {table: t, database: %q}\n\ttarget: {table: live.t}", f.name, brokenDatabase(f.T)))
}
