// Package demo keeps changing real data in a local database, and refreshes it after each change.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/georefresh/georefresh/internal/dev"
	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/workflows"
)

// Options say how the demo runs.
type Options struct {
	Ports dev.Ports
	// Interval is the time from one change to the next.
	Interval time.Duration
	// Duration is how long the changes go on after the first loads; 0 is until the context ends.
	Duration time.Duration
	// Notices receives what an installer prints.
	Notices io.Writer
}

// Setting says where the demo's things are. All of them go when it ends.
type Setting struct {
	*dev.Servers
	ConfigFile, TileLists, WorkerLog string
}

// Refresh is a refresh, and the change that came before it.
type Refresh struct {
	workflows.Result
	Change string // in a few words
	// First is set for a first load, which purges whole zooms and so counts no tiles.
	First bool
}

// Listener is told what happens, one call at a time.
type Listener interface {
	Started(Setting)
	Refreshed(Refresh)
	// Failed reports a refresh that failed, as the user's own edits can make one.
	Failed(error)
}

// Run runs the demo on servers of its own, whatever the environment names, and leaves nothing behind.
func Run(ctx context.Context, o Options, l Listener) (err error) {
	dir, err := os.MkdirTemp("", "georefresh-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	s := Setting{ConfigFile: filepath.Join(dir, "georefresh.yml"), TileLists: filepath.Join(dir, "expired"), WorkerLog: filepath.Join(dir, "worker.log")}

	logFile, err := os.Create(s.WorkerLog)
	if err != nil {
		return err
	}
	defer logFile.Close()
	log := slog.New(slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if s.Servers, err = dev.Start(ctx, devstack.Options{NoSync: true, Log: o.Notices}, o.Ports, log); err != nil {
		return dev.UnlessEnded(ctx, err)
	}
	defer func() { err = errors.Join(err, s.Stop()) }()
	return dev.UnlessEnded(ctx, s.run(ctx, o, l))
}

func (s Setting) run(ctx context.Context, o Options, l Listener) error {
	db, err := pg.Open(s.DatabaseURL, 1)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := errors.Join(load(ctx, db), configure(s.ConfigFile, s.DatabaseURL), s.forgetOldRuns(ctx)); err != nil {
		return fmt.Errorf("setting the demo up: %w", err)
	}
	l.Started(s)
	return s.Work(ctx, s.ConfigFile, func(ctx context.Context) error { return play(ctx, db, s.Client, o, l) })
}

// forgetOldRuns gives Temporal the shortest retention that it allows, since a day's runs would take gigabytes.
func (s Setting) forgetOldRuns(ctx context.Context) error {
	_, err := s.Client.WorkflowService().UpdateNamespace(ctx, &workflowservice.UpdateNamespaceRequest{
		Namespace: client.DefaultNamespace,
		Config:    &namespace.NamespaceConfig{WorkflowExecutionRetentionTtl: durationpb.New(time.Hour)},
	})
	return err
}
