package devstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// toolbox finds programs, and installs the missing ones into dir.
type toolbox struct {
	dir string
	log io.Writer
}

// tool is one program that a stack needs.
type tool struct {
	name       string
	find       func() string // "" if it is missing
	installers []installer   // in order of preference
	remedy     string
}

// TemporalCLI returns the path of the temporal command, which it installs if
// need be. Of opts it uses ToolsDir and Log.
func TemporalCLI(ctx context.Context, opts Options) (string, error) {
	return toolbox{dir: opts.ToolsDir, log: cmp.Or(opts.Log, io.Discard)}.temporal(ctx)
}

// postgres returns the bin folder of a PostgreSQL with PostGIS that user can run.
func (t toolbox) postgres(ctx context.Context, user *account) (bin string, err error) {
	if chosen := os.Getenv(EnvPostgresBin); chosen != "" {
		if bin, err = filepath.Abs(chosen); err == nil {
			err = checkPostgres(ctx, bin, user)
		}
		if err != nil {
			return "", fmt.Errorf("%s is %s, but %w", EnvPostgresBin, chosen, err)
		}
		return bin, nil
	}
	if t.dir, err = resolveToolsDir(t.dir); err != nil {
		return "", err
	}
	return t.ensure(ctx, tool{
		name: "PostGIS",
		find: func() string { return findPostgres(ctx, t.dir, user) },
		installers: []installer{
			t.conda("postgis", user, "postgis>=3.3", fmt.Sprintf("postgresql>=%d", oldestPostgres)),
			t.apt("; the package also sets up a PostgreSQL service, which georefresh does not use", "postgresql", "postgresql-postgis"),
			t.brew("postgresql@18", "postgis"),
		},
		remedy: fmt.Sprintf("install micromamba and try again, or install PostgreSQL %d or later with PostGIS and set %s to its bin folder",
			oldestPostgres, EnvPostgresBin),
	})
}

func (t toolbox) temporal(ctx context.Context) (path string, err error) {
	if t.dir, err = resolveToolsDir(t.dir); err != nil {
		return "", err
	}
	return t.ensure(ctx, tool{
		name: "Temporal",
		find: func() string { return findTemporal(t.dir) },
		installers: []installer{
			t.conda("temporal", nil, "temporalio-cli"),
			t.brew("temporal"),
			// `go install` refuses the later releases that were tried, 1.9.1 and 1.10.1.
			t.goInstall("github.com/temporalio/cli/cmd/temporal@v1.5.1"),
		},
		remedy: "install micromamba and try again, or put the temporal command on PATH",
	})
}

func (t toolbox) ensure(ctx context.Context, wanted tool) (string, error) {
	if path := wanted.find(); path != "" {
		return path, nil
	}
	lock, err := t.lock(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	// Whoever held the lock may have installed it.
	if path := wanted.find(); path != "" {
		return path, nil
	}

	var failures []error
	for _, with := range wanted.installers {
		if with.program == "" {
			continue
		}
		if err := ctx.Err(); err != nil {
			return "", err
		}
		name := filepath.Base(with.program)
		notify(t.log, "%s was not found. Installing it with %s, %s.", wanted.name, name, with.effect)
		if err = with.install(ctx); err == nil {
			if path := wanted.find(); path != "" {
				return path, nil
			}
			err = errors.New("it finished, but left nothing usable")
		}
		failures = append(failures, fmt.Errorf("%s: %w", name, err))
	}
	missing := fmt.Errorf("%s is missing and could not be installed; %s", wanted.name, wanted.remedy)
	return "", errors.Join(append([]error{missing}, failures...)...)
}

func (t toolbox) lock(ctx context.Context) (*flock.Flock, error) {
	if err := os.MkdirAll(t.dir, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(t.dir, "install.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		notify(t.log, "Waiting for another process that is installing into %s.", t.dir)
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	return lock, err
}

func resolveToolsDir(dir string) (string, error) {
	if dir = cmp.Or(dir, os.Getenv(EnvToolsDir)); dir != "" {
		return filepath.Abs(dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set %s to a folder for PostGIS and Temporal", err, EnvToolsDir)
	}
	return filepath.Join(cache, "georefresh"), nil
}

func notify(log io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(log, format+"\n", args...)
}
