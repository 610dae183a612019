// Package testenv gives tests real servers: a PostGIS database for each test,
// and a Temporal that they share.
//
// A package that uses it calls [Main] from its TestMain. A server that cannot be
// had fails the test, so that a green run never means a skipped one.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/georefresh/georefresh/internal/devstack"
)

// Environment variables that name what to test on. A server that is not named is
// started on first use.
const (
	EnvDatabase    = "GEOREFRESH_TEST_DATABASE"     // a superuser's URL
	EnvTemporal    = "GEOREFRESH_TEST_TEMPORAL"     // host:port
	EnvTemporalCLI = "GEOREFRESH_TEST_TEMPORAL_CLI" // the path of the temporal command
	EnvCorpus      = "GEOREFRESH_CORPUS"            // the folder of real data
)

// started holds the servers that this process has to stop.
var started struct {
	sync.Mutex
	allowed bool // only under Main, since nothing else would stop them
	stacks  []*devstack.Stack
}

// lifetime ends when the tests do, or are interrupted.
var lifetime, endLifetime = context.WithCancel(context.Background())

// Main runs the tests, stops the servers that they started, and exits.
func Main(m *testing.M) {
	started.allowed = true
	status := m.Run()
	if err := stopServers(); err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		status = 1
	}
	os.Exit(status)
}

// Corpus returns the path of a file in $GEOREFRESH_CORPUS. A test that calls it
// carries the build tag corpus.
func Corpus(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv(EnvCorpus)
	if dir == "" {
		t.Fatalf("this test reads %s; set %s to the folder that holds it", name, EnvCorpus)
	}
	path := filepath.Join(dir, name)
	_, err := os.Stat(path)
	must(t, err)
	return path
}

func start(opts devstack.Options) (*devstack.Stack, error) {
	started.Lock()
	defer started.Unlock()
	if !started.allowed {
		return nil, errors.New("call testenv.Main from this package's TestMain")
	}
	stopOnSignal()
	opts.ToolsDir, opts.Log, opts.Headless, opts.NoSync = toolsDir, os.Stderr, true, true
	stack, err := devstack.Start(lifetime, opts)
	if err != nil {
		return nil, err
	}
	started.stacks = append(started.stacks, stack)
	return stack, nil
}

func stopServers() error {
	endLifetime()
	started.Lock()
	defer started.Unlock()
	var errs []error
	for _, stack := range started.stacks {
		errs = append(errs, stack.Stop())
	}
	return errors.Join(errs...)
}

// stopOnSignal waits until a server is started, so that a test binary that runs
// itself as a worker keeps its own handling of signals.
var stopOnSignal = sync.OnceFunc(func() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		fmt.Fprintln(os.Stderr, "testenv:", errors.Join(errors.New((<-signals).String()), stopServers()))
		os.Exit(1)
	}()
})

// toolsDir is where make installs, so that `go test` finds the same programs. It
// is worked out before any test can change the working folder.
var toolsDir = func() string {
	if dir := os.Getenv(devstack.EnvToolsDir); dir != "" {
		return dir
	}
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, ".dev")
		}
	}
	return ""
}()

// ToolsDir returns the folder into which tests install missing programs, for a
// test that starts a stack of its own.
func ToolsDir() string { return toolsDir }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testenv: %v", err)
	}
}
