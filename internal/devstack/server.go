package devstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	logTailLines = 15
)

var errExited = errors.New("exited")

// server says how to run one server and how to tell that it is ready.
type server struct {
	name       string
	cmd        *exec.Cmd
	user       *account
	logPath    string
	stopSignal syscall.Signal
	ready      func(ctx context.Context, pid int) error
}

// startServer returns a process that is ready, or leaves none.
func startServer(ctx context.Context, s server) (*process, error) {
	// A file, unlike a pipe, can still be written after this process has died.
	logFile, err := os.Create(s.logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }()
	s.cmd.Stdout, s.cmd.Stderr = logFile, logFile

	p, err := startProcess(s.cmd, s.user, s.stopSignal)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", s.name, err)
	}
	p.explain = func(err error) error {
		return fmt.Errorf("%s %w; its log ends:\n%s", s.name, err, logTail(s.logPath))
	}
	if err := s.awaitReady(ctx, p); err != nil {
		p.end()
		return nil, err
	}
	return p, nil
}

func (s server) awaitReady(ctx context.Context, p *process) error {
	deadline := time.After(startTimeout)
	for {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		err := s.ready(attempt, p.cmd.Process.Pid)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.done:
			return p.explain(fmt.Errorf("%w as it started (%s)", errExited, p.cmd.ProcessState))
		case <-deadline:
			return p.explain(fmt.Errorf("was not ready after %s (%w)", startTimeout, err))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// logTail goes into errors because a temporary log is gone by the time they are read.
func logTail(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}
