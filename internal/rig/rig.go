// Package rig runs georefresh for a test: a database, a configuration and a task
// queue of its own, with workers in the test's process or in their own.
package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/worker"
	"github.com/georefresh/georefresh/workflows"
)

// Patience bounds each wait, so that a test which hangs says where.
const Patience = 3 * time.Minute

// Rig is one test's installation. Its methods fail the test by themselves.
type Rig struct {
	*testenv.DB // holds the targets and the state, and by default the sources
	T           testing.TB
	Client      client.Client
	Dir         string
	ConfigFile  string
	TaskQueue   string
	// DatabaseURL is what Configure writes as the database.
	DatabaseURL string

	log lockedBuffer
	// waits ends when a worker fails, since no run will.
	waits  context.Context
	giveUp context.CancelFunc
}

// New returns a rig with no configuration and no worker yet.
func New(t testing.TB) *Rig {
	t.Helper()
	r := &Rig{DB: testenv.NewDB(t), T: t, Client: testenv.Temporal(t), Dir: t.TempDir(), TaskQueue: Unique("queue")}
	r.ConfigFile, r.DatabaseURL = filepath.Join(r.Dir, "georefresh.yml"), r.URL
	r.waits, r.giveUp = context.WithCancel(context.Background())
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the workers' log:\n" + r.Log())
		}
	})
	return r
}

// Unique returns a name that no other test has.
func Unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

// Configure writes the configuration. pipelines is the YAML under that key, in
// which a tab stands for two spaces.
func (r *Rig) Configure(pipelines string) {
	r.T.Helper()
	r.ConfigureAt(r.ConfigFile, pipelines)
}

// ConfigureAt is Configure for another file.
func (r *Rig) ConfigureAt(path, pipelines string) {
	r.T.Helper()
	text := fmt.Sprintf("database: %q\ntask_queue: %s\npipelines:\n", r.DatabaseURL, r.TaskQueue)
	for line := range strings.Lines(strings.ReplaceAll(pipelines, "\t", "  ")) {
		text += "  " + line
	}
	r.save(path, text)
}

func (r *Rig) save(path, text string) {
	r.T.Helper()
	// The time is set by hand, since a file system's clock is coarser than a test is quick.
	require.NoError(r.T, os.WriteFile(path+".new", []byte(text+"\n"), 0o600))
	require.NoError(r.T, os.Chtimes(path+".new", time.Now(), time.Now()))
	require.NoError(r.T, os.Rename(path+".new", path))
}

// StartWorker runs a worker in this process until stop is called or the test ends.
func (r *Rig) StartWorker() (stop func()) { return r.StartWorkerAt(r.ConfigFile) }

// StartWorkerAt is StartWorker for another configuration file.
func (r *Rig) StartWorkerAt(path string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := worker.Run(ctx, worker.Options{ConfigFile: path, Client: r.Client, Logger: slog.New(slog.NewTextHandler(&r.log, nil))})
		if err != nil {
			r.T.Errorf("the worker failed: %v", err)
			r.giveUp()
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	r.T.Cleanup(stop)
	return stop
}

// Log returns all that the workers have logged.
func (r *Rig) Log() string { return r.log.String() }

// Start starts a workflow. An empty id means a new one.
func (r *Rig) Start(id string, workflow, input any) client.WorkflowRun {
	r.T.Helper()
	if id == "" {
		id = Unique("run")
	}
	run, err := r.Client.ExecuteWorkflow(context.Background(), client.StartWorkflowOptions{ID: id, TaskQueue: r.TaskQueue}, workflow, input)
	require.NoError(r.T, err)
	return run
}

// Wait returns a run's result, or its error.
func (r *Rig) Wait(run client.WorkflowRun) (result workflows.Result, err error) {
	ctx, cancel := context.WithTimeout(r.waits, Patience)
	defer cancel()
	err = run.Get(ctx, &result)
	return result, err
}

// TryRefresh refreshes a pipeline.
func (r *Rig) TryRefresh(pipeline string) (workflows.Result, error) {
	r.T.Helper()
	return r.Wait(r.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: pipeline}))
}

// Refresh refreshes a pipeline, which must succeed.
func (r *Rig) Refresh(pipeline string) workflows.Result {
	r.T.Helper()
	result, err := r.TryRefresh(pipeline)
	require.NoError(r.T, err)
	return result
}

// RefreshFails refreshes a pipeline, which must fail for good, and returns the message.
func (r *Rig) RefreshFails(pipeline string) string {
	r.T.Helper()
	_, err := r.TryRefresh(pipeline)
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	require.True(r.T, ok, "the run should have failed, and ended with: %v", err)
	return failure.Message()
}

// Backfill runs a backfill, which must succeed.
func (r *Rig) Backfill(in workflows.BackfillInput) workflows.Result {
	r.T.Helper()
	result, err := r.Wait(r.Start("", workflows.Backfill, in))
	require.NoError(r.T, err)
	return result
}

// RequireSame requires two queries on the rig's database to give the same rows, as text.
func (r *Rig) RequireSame(want, got string) {
	r.T.Helper()
	rows := func(query string) string { return "(SELECT q::text FROM (" + query + ") q)" }
	require.Empty(r.T, r.Texts(fmt.Sprintf(`
		SELECT left(difference, 300) FROM (
			SELECT 'missing ' || q AS difference FROM (%[1]s EXCEPT ALL %[2]s) missing
			UNION ALL SELECT 'extra ' || q FROM (%[2]s EXCEPT ALL %[1]s) extra) d LIMIT 10`, rows(want), rows(got))))
}

// Eventually waits for a condition, on the test's own goroutine.
func (r *Rig) Eventually(what string, condition func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(25 * time.Millisecond) {
		require.True(r.T, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
