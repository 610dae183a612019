//go:build linux

package soak

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/test/soak/oracle"
)

// world is all that a soak runs. It listens on loopback only, and ends with its test.
type world struct {
	plan
	t   *testing.T
	dir string
	// ctx ends at the plan's deadline, or with the first thing that goes wrong outside the oracle's sight.
	ctx        context.Context
	fail       context.CancelCauseFunc
	background sync.WaitGroup
	streams    uint64

	target, source, temporal *server
	broker                   *cuttable
	cache                    *flakyCache
	workers                  []*program
	served                   announcement
	pushServer, operator     *program
	configured               int
	applying                 sync.Mutex // of the schedules

	layers       []*layer
	transactions atomic.Int64
	oracle       *oracle.Oracle
	tally        tally
}

func newWorld(t *testing.T, p plan) *world {
	w := &world{plan: p, t: t, dir: runFolder(t), oracle: &oracle.Oracle{}}
	bounded, cancel := context.WithTimeout(t.Context(), p.length+patience)
	t.Cleanup(cancel)
	w.ctx, w.fail = context.WithCancelCause(bounded)

	// Programs start again all through the run, and must not take up a later build.
	built, err := os.ReadFile(p.binary)
	require.NoError(t, err)
	w.binary = filepath.Join(w.dir, "georefresh")
	require.NoError(t, os.WriteFile(w.binary, built, 0o755))

	w.startServers()
	w.addLayers()
	w.startCache()
	require.NoError(t, w.configure())
	w.startPrograms()
	return w
}

// runFolder holds the servers' data and all logs. It stays if the test fails.
func runFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("", "georefresh-soak-")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o755)) // PostgreSQL may run as another user
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("The logs and the servers' data are kept in %s.", dir)
		} else {
			assert.NoError(t, os.RemoveAll(dir))
		}
	})
	return dir
}

// newRandom returns the seed's next stream, so that no part's draws depend on another's timing.
func (w *world) newRandom() *rand.Rand {
	w.streams++
	return rand.New(rand.NewPCG(w.seed, w.streams))
}

func (w *world) startServers() {
	var group errgroup.Group
	start := func(name string, isTemporal bool) *server {
		s := &server{options: devstack.Options{
			Dir: filepath.Join(w.dir, name), ToolsDir: testenv.ToolsDir(), Log: os.Stderr,
			SkipPostgres: isTemporal, SkipTemporal: !isTemporal, Headless: true, NoSync: true,
		}}
		w.t.Cleanup(func() { assert.NoError(w.t, s.stop((*devstack.Stack).Crash)) })
		group.Go(func() error { return s.start(w.ctx) })
		return s
	}
	w.target, w.temporal = start("target", false), start("temporal", true)
	if w.source = w.target; !w.brief {
		w.source = start("source", false)
	}
	err := group.Wait()
	require.NoError(w.t, err)

	w.oracle.Target, err = w.target.pool(w.ctx)
	require.NoError(w.t, err)
	w.t.Cleanup(w.oracle.Target.Close)
	w.oracle.Source, err = w.source.pool(w.ctx)
	require.NoError(w.t, err)
	w.t.Cleanup(w.oracle.Source.Close)
	require.NoError(w.t, tidyOften(w.ctx, w.oracle.Target))
	require.NoError(w.t, tidyOften(w.ctx, w.oracle.Source))
}

// flakyCache stands before the oracle's caches, and purges nothing while it has a status to answer with.
type flakyCache struct {
	*httptest.Server
	busy            sync.Mutex
	status, refused atomic.Int64
}

func (w *world) startCache() {
	routes := http.NewServeMux()
	for _, l := range w.layers {
		routes.Handle("POST /"+l.Name, &l.Cache)
	}
	w.cache = &flakyCache{}
	w.cache.Server = httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		status := int(w.cache.status.Load())
		if status == 0 {
			routes.ServeHTTP(answer, r)
			return
		}
		if status == http.StatusTooManyRequests {
			answer.Header().Set("Retry-After", "2")
		}
		w.cache.refused.Add(1)
		answer.WriteHeader(status)
	}))
	w.t.Cleanup(w.cache.Close)
}

func (w *world) startPrograms() {
	w.operator, w.pushServer = w.newProgram("commands"), w.newProgram("serve")
	for i := range w.workerCount {
		w.workers = append(w.workers, w.newProgram(fmt.Sprint("worker-", i+1)))
	}
	w.t.Cleanup(w.background.Wait)
	w.background.Go(w.reviveTemporal)
	for _, p := range w.workers {
		w.supervise(p, func() *exec.Cmd { return p.command(w.ctx, "worker") })
	}
	w.supervise(w.pushServer, func() *exec.Cmd {
		cmd := w.pushServer.command(w.ctx, "serve", "--listen", "127.0.0.1:0")
		cmd.Stdout = io.MultiWriter(cmd.Stdout, &w.served)
		return cmd
	})
}

// announcement takes the address that `georefresh serve` prints.
type announcement struct{ url atomic.Pointer[string] }

func (a *announcement) Write(line []byte) (int, error) {
	if _, address, found := bytes.Cut(line, []byte("Serving on ")); found {
		a.url.Store(new(string(bytes.TrimSpace(address))))
	}
	return len(line), nil
}

// note adds a line to the run's own log, whose times match those in the others.
func (w *world) note(format string, args ...any) {
	line := time.Now().Format(time.StampMilli) + " " + fmt.Sprintf(format, args...) + "\n"
	if err := appendTo(filepath.Join(w.dir, "faults.log"), []byte(line)); err != nil {
		w.fail(err)
	}
}
