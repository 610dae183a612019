package setup

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

// anyPorts keeps a test off the ports where a developer's own servers would be.
var anyPorts = []string{"--port=0", "--ui-port=0", "--db-port=0"}

// command is the rig's, with no DATABASE_URL but the one in env.
func (f fixture) command(env []string, args ...string) *exec.Cmd {
	cmd := f.Command(args...)
	cmd.Env = append(append(cmd.Env, "DATABASE_URL=", devstack.EnvToolsDir+"="+testenv.ToolsDir()), env...)
	return cmd
}

// run is the rig's CLI with more variables.
func (f fixture) run(env []string, args ...string) rig.Output {
	f.T.Helper()
	var stdout, stderr strings.Builder
	cmd := f.command(env, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(f.T, err)
	}
	return rig.Output{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// running is a command that goes on until it is told to stop.
type running struct {
	t      testing.TB
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func (f fixture) start(env []string, args ...string) *running {
	f.T.Helper()
	r := &running{t: f.T, cmd: f.command(env, args...), log: filepath.Join(f.T.TempDir(), "output"), exited: make(chan struct{})}
	log, err := os.Create(r.log)
	require.NoError(f.T, err)
	defer log.Close()
	r.cmd.Stdout, r.cmd.Stderr = log, log
	// A test that fails must still let it stop its servers.
	r.cmd.Cancel, r.cmd.WaitDelay = func() error { return r.cmd.Process.Signal(os.Interrupt) }, time.Minute
	require.NoError(f.T, r.cmd.Start())
	go func() {
		defer close(r.exited)
		_ = r.cmd.Wait()
	}()
	f.T.Cleanup(func() { <-r.exited })
	return r
}

func (r *running) output() string {
	text, err := os.ReadFile(r.log)
	require.NoError(r.t, err)
	return string(text)
}

// await waits for output that matches, and returns the pattern's last group.
func (r *running) await(pattern string) string {
	r.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline, over := time.After(rig.Patience), false; ; {
		if match := wanted.FindStringSubmatch(r.output()); match != nil {
			return match[len(match)-1]
		}
		require.False(r.t, over, "nothing matches %s in:\n%s", pattern, r.output())
		select {
		case <-r.exited:
			over = true
		case <-deadline:
			over = true
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// stop sends a signal, if there is one, and requires a clean end.
func (r *running) stop(signal os.Signal) {
	r.t.Helper()
	if signal != nil {
		require.NoError(r.t, r.cmd.Process.Signal(signal))
	}
	select {
	case <-r.exited:
	case <-time.After(rig.Patience):
		require.Fail(r.t, "the command goes on", r.output())
	}
	require.Zero(r.t, r.cmd.ProcessState.ExitCode(), r.output())
}

// connections holds a connection to each server, to tell later whether that
// very server has gone: its port alone may be somebody else's by then.
func connections(t *testing.T, addresses ...string) (requireGone func()) {
	var all []net.Conn
	for _, address := range addresses {
		conn, err := net.Dial("tcp", address)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		all = append(all, conn)
	}
	return func() {
		for _, conn := range all {
			require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Second)))
			_, err := io.Copy(io.Discard, conn)
			require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "the server at %s still runs", conn.RemoteAddr())
		}
	}
}
