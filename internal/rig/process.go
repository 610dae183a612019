package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/testenv"
)

// The go command leaves an up-to-date binary alone, so all test packages share one.
var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(testenv.ToolsDir(), "test", "georefresh")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if out, err := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", path, "github.com/georefresh/georefresh/cmd/georefresh").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// Binary returns the path of the georefresh command, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err)
	return path
}

// Command returns a georefresh command that uses the rig's configuration and
// Temporal. It is killed if it outlasts the test.
func (r *Rig) Command(args ...string) *exec.Cmd {
	r.T.Helper()
	cmd := exec.CommandContext(r.T.Context(), Binary(r.T), args...)
	cmd.Dir, cmd.SysProcAttr = r.Dir, dieWithParent()
	cmd.Env = append(os.Environ(), "GEOREFRESH_CONFIG="+r.ConfigFile, "TEMPORAL_ADDRESS="+testenv.TemporalAddress(r.T))
	return cmd
}

// Output is what a command has printed, and its exit status.
type Output struct {
	Stdout, Stderr string
	Status         int
}

// CLI runs a georefresh command to its end.
func (r *Rig) CLI(args ...string) Output {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := r.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(r.T, err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// SpawnWorker starts `georefresh worker` in a process of its own, for a test to
// signal. It is killed when the test ends.
func (r *Rig) SpawnWorker() *os.Process {
	r.T.Helper()
	cmd := r.Command("worker")
	cmd.Stdout, cmd.Stderr = &r.log, &r.log
	require.NoError(r.T, cmd.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
	r.T.Cleanup(func() { <-exited })
	return cmd.Process
}
