package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/georefresh/georefresh/internal/devstack"
)

// postgresSettings are those of a small production server, and hold for every contender.
var postgresSettings = []string{
	"fsync=on",
	"synchronous_commit=on",
	"full_page_writes=on",
	"wal_level=logical",
	"shared_buffers=2GB",
	"maintenance_work_mem=256MB",
	"random_page_cost=1.1",
	// No checkpoint begins during a timed run; see [lab.settle].
	"max_wal_size=16GB",
	"checkpoint_timeout=1h",
	// A subscription would otherwise wait up to 5 s for its worker to be started again.
	"wal_retrieve_retry_interval=10ms",
}

// lab is what all measures share: the servers and the binary.
type lab struct {
	options
	stack    *devstack.Stack
	admin    *database
	temporal client.Client

	dir       string
	databases []*database
	shared    *parcels
	progress  io.Writer
	began     time.Time
	closing   cleanups
}

func openLab(ctx context.Context, o options, progress io.Writer) (_ *lab, err error) {
	l := &lab{options: o, progress: progress, began: time.Now()}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.close(ctx))
		}
	}()
	if l.dir, err = os.MkdirTemp("", "georefresh-bench-"); err != nil {
		return nil, err
	}
	l.closing.atEnd(func(context.Context) error { return os.RemoveAll(l.dir) })
	// Servers such as nginx give up root, and still have to reach their files.
	if err := os.Chmod(l.dir, 0o755); err != nil {
		return nil, err
	}
	if err := l.build(ctx); err != nil {
		return nil, err
	}

	l.logf("starting PostgreSQL and Temporal")
	if l.stack, err = devstack.Start(ctx, devstack.Options{Headless: true, PostgresSettings: postgresSettings, Log: progress}); err != nil {
		return nil, err
	}
	l.closing.atEnd(func(context.Context) error { return l.stack.Stop() })
	if l.admin, err = l.connect(ctx, "postgres"); err != nil {
		return nil, err
	}
	l.closing.atEnd(func(context.Context) error { l.admin.Close(); return nil })
	silent := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	if l.temporal, err = client.DialContext(ctx, client.Options{HostPort: l.stack.TemporalAddress, Logger: silent}); err != nil {
		return nil, err
	}
	l.closing.atEnd(func(context.Context) error { l.temporal.Close(); return nil })
	return l, l.autovacuum(ctx, false)
}

func (l *lab) close(ctx context.Context) error { return l.closing.undo(ctx) }

func (l *lab) build(ctx context.Context) (err error) {
	if l.binary != "" {
		l.binary, err = filepath.Abs(l.binary)
		return err
	}
	l.logf("building georefresh")
	l.binary = filepath.Join(l.dir, "georefresh")
	_, err = output(ctx, exec.Command("go", "build", "-o", l.binary, "github.com/georefresh/georefresh/cmd/georefresh"))
	return err
}

func (l *lab) logf(format string, args ...any) {
	fmt.Fprintf(l.progress, "[%4.0f s] %s\n", time.Since(l.began).Seconds(), fmt.Sprintf(format, args...))
}

// output runs a command to its end, and returns what it has printed.
func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := devstack.Run(ctx, cmd); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// until asks at that interval until the answer is yes, for at most half an hour.
func until(ctx context.Context, what string, interval time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	for {
		if yes, err := done(); yes || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait until %s: %w", what, ctx.Err())
		case <-time.After(interval):
		}
	}
}
