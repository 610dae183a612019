// Package devstack runs a local PostGIS and Temporal for development, the demo
// and the tests, and installs them first where the machine has none.
package devstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// Environment variables that this package reads.
const (
	// EnvToolsDir is the default of [Options.ToolsDir].
	EnvToolsDir = "GEOREFRESH_TOOLS_DIR"
	// EnvPostgresBin names the bin folder of the PostgreSQL to use.
	EnvPostgresBin = "GEOREFRESH_PG_BIN"
)

// Options says what to start. The zero value starts both servers on free ports,
// with data that Stop removes.
type Options struct {
	// Dir keeps the servers' data and logs from one start to the next. If it is
	// empty they go to a temporary folder.
	Dir string
	// ToolsDir receives the programs that have to be installed. The default is
	// $GEOREFRESH_TOOLS_DIR, or else "georefresh" in the user's cache folder.
	ToolsDir string

	// A port of 0 stands for any free one.
	PostgresPort, TemporalPort, UIPort int

	SkipPostgres, SkipTemporal bool
	// Headless leaves out Temporal's web UI.
	Headless bool
	// NoSync trades safety from a power cut for speed.
	NoSync bool
	// PostgresSettings, each as name=value, go on top of the stack's own.
	PostgresSettings []string

	// Log receives notices and the output of installers. It may be nil.
	Log io.Writer
}

// Stack is a set of running servers, which listen on loopback only. The fields
// of a server that was skipped are empty.
type Stack struct {
	DatabaseURL     string // a superuser's, to a database with PostGIS
	DatabaseVersion string // such as "PostgreSQL 18.6, PostGIS 3.6.3"
	TemporalAddress string // host:port
	UIAddress       string // host:port, speaking HTTP
	TemporalCLI     string // the path of the temporal command

	dir                string
	temporary          bool
	lock               *flock.Flock
	postgres, temporal *process
	stopOnce           sync.Once
	stopErr            error
}

// Start returns once the servers are ready. If it fails, nothing is left running.
//
// ctx bounds only the start, and the terminal's Ctrl-C does not reach the
// servers, so that a caller that catches signals can finish its work before it
// calls Stop. On Linux the servers also stop when the caller dies without that.
func Start(ctx context.Context, opts Options) (_ *Stack, err error) {
	opts.Log = cmp.Or(opts.Log, io.Discard)
	s := &Stack{}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Stop())
		}
	}()

	var (
		bin  string
		user *account
	)
	tools := toolbox{dir: opts.ToolsDir, log: opts.Log}
	if !opts.SkipPostgres {
		if user, err = postgresAccount(); err != nil {
			return nil, err
		}
		if bin, err = tools.postgres(ctx, user); err != nil {
			return nil, err
		}
	}
	if !opts.SkipTemporal {
		if s.TemporalCLI, err = tools.temporal(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.claimDir(opts.Dir, user); err != nil {
		return nil, err
	}

	group, ctx := errgroup.WithContext(ctx)
	if !opts.SkipPostgres {
		group.Go(func() error { return s.startPostgres(ctx, opts, bin, user) })
	}
	if !opts.SkipTemporal {
		group.Go(func() error { return s.startTemporal(ctx, opts) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return s, nil
}

// Stop ends the servers, waits for them and removes temporary data. It reports a
// server that had died by itself. It is safe to call more than once.
func (s *Stack) Stop() error {
	s.stopOnce.Do(func() {
		errs := []error{s.temporal.stop(), s.postgres.stop()}
		if s.lock != nil {
			errs = append(errs, s.lock.Unlock())
		}
		if s.temporary {
			errs = append(errs, os.RemoveAll(s.dir))
		}
		s.stopErr = errors.Join(errs...)
	})
	return s.stopErr
}

// claimDir makes the data folder and keeps other stacks out of it.
func (s *Stack) claimDir(dir string, user *account) (err error) {
	if dir == "" {
		s.dir, err = reachableTempDir(user)
		s.temporary = s.dir != ""
		return err
	}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	s.lock = flock.New(filepath.Join(s.dir, "stack.lock"))
	locked, err := s.lock.TryLock()
	if err == nil && !locked {
		return fmt.Errorf("another georefresh is running its servers in %s; stop it, or choose another folder", s.dir)
	}
	return err
}
