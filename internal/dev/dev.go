// Package dev runs all of georefresh on one machine: the local servers that a
// configuration needs, and a worker that follows that file.
package dev

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/starter"
	"github.com/georefresh/georefresh/workflows"
)

const databaseVariable = "DATABASE_URL"

// Options say what to run.
type Options struct {
	// ConfigFile need not exist yet.
	ConfigFile string
	// Dir keeps the servers' data from one start to the next.
	Dir   string
	Ports Ports
	// Notices receives what an installer prints.
	Notices io.Writer
	Log     *slog.Logger
}

// Listener is told what happens, one call at a time.
type Listener interface {
	// Started says that the servers are ready.
	Started(*Servers)
	// Waiting says that there is no configuration yet.
	Waiting()
	Refreshed(workflows.Result)
	Scheduled([]starter.ScheduleChange)
	// Failed reports a fault that the user can mend while the servers go on.
	Failed(error)
}

// Run runs until ctx ends, and then stops the worker and the servers. Where it
// starts a database, it sets DATABASE_URL in this process to that one.
func Run(ctx context.Context, o Options, l Listener) (err error) {
	local, err := needsDatabase(o.ConfigFile)
	if err != nil {
		return err
	}
	stack := devstack.Options{Dir: o.Dir, Log: o.Notices, SkipPostgres: !local, SkipTemporal: os.Getenv("TEMPORAL_ADDRESS") != ""}
	if !stack.SkipPostgres || !stack.SkipTemporal {
		if err := makeIgnoredDir(o.Dir); err != nil {
			return err
		}
	}
	servers, err := Start(ctx, stack, o.Ports, o.Log)
	if err != nil {
		return UnlessEnded(ctx, err)
	}
	defer func() { err = errors.Join(err, servers.Stop()) }()
	if local {
		if err := os.Setenv(databaseVariable, servers.DatabaseURL); err != nil {
			return err
		}
	}
	l.Started(servers)
	return UnlessEnded(ctx, servers.follow(ctx, o.ConfigFile, l))
}

// UnlessEnded drops an error that comes after ctx has ended: being told to stop is no failure.
func UnlessEnded(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

// needsDatabase reports whether there is no file, or one that lacks only DATABASE_URL.
func needsDatabase(path string) (bool, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	_, err := config.Load(path)
	if err == nil || os.Getenv(databaseVariable) != "" {
		return false, err
	}
	// A stand-in, so that any other mistake shows before a server is installed or started.
	if err := os.Setenv(databaseVariable, "postgres://localhost/postgres"); err != nil {
		return false, err
	}
	_, err = config.Load(path)
	return true, err
}

// makeIgnoredDir makes a folder that git leaves alone. One that exists is the user's, and stays as it is.
func makeIgnoredDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
}
