// Package demo keeps changing real data in a local database, follows it, and serves the console.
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

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/dev"
	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/starter"
)

// Options say how the demo runs.
type Options struct {
	Ports dev.Ports
	// ConsolePort is used if it is free. Otherwise, and for 0, any free one will do.
	ConsolePort int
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

// Batch is a batch, or a whole first load, and the change that led to it.
type Batch struct {
	status.Batch
	Pipeline string
	Change   string // in a few words
	// First is set for a first load, which purges whole zooms and so counts no tiles.
	First bool
}

// Listener is told what happens, one call at a time.
type Listener interface {
	Started(Setting)
	Applied(Batch)
	// Live says that the first loads are done and the sources are followed.
	Live(consoleURL string)
	// Failed reports a run that failed, as the user's own edits can make one.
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
	return dev.UnlessEnded(ctx, s.run(ctx, o, l, log))
}

func (s Setting) run(ctx context.Context, o Options, l Listener, log *slog.Logger) (err error) {
	db, err := pg.Open(s.DatabaseURL, 1)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := errors.Join(load(ctx, db), configure(s.ConfigFile, s.DatabaseURL), s.forgetOldRuns(ctx)); err != nil {
		return fmt.Errorf("setting the demo up: %w", err)
	}
	c, err := config.Load(s.ConfigFile)
	if err != nil {
		return err
	}
	r, err := pipeline.Open(c, log)
	if err != nil {
		return err
	}
	defer r.Close()
	consoleURL, stop, err := s.serve(ctx, r, o.ConsolePort)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()

	l.Started(s)
	return s.Work(ctx, s.ConfigFile, func(ctx context.Context) error {
		p := newPlayer(db, r, l)
		if err := p.begin(ctx, starter.New(s.Client, c.TaskQueue)); err != nil {
			return err
		}
		l.Live(consoleURL)
		return p.play(ctx, o)
	})
}

// forgetOldRuns gives Temporal the shortest retention that it allows, since a day's runs would take gigabytes.
func (s Setting) forgetOldRuns(ctx context.Context) error {
	_, err := s.Client.WorkflowService().UpdateNamespace(ctx, &workflowservice.UpdateNamespaceRequest{
		Namespace: client.DefaultNamespace,
		Config:    &namespace.NamespaceConfig{WorkflowExecutionRetentionTtl: durationpb.New(time.Hour)},
	})
	return err
}
