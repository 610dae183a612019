//go:build linux

package soak

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// program is a way to run georefresh, with links and a log of its own.
type program struct {
	// busy is held by the fault that is at work on it.
	busy                     sync.Mutex
	name, binary, dir        string
	env                      []string
	log                      *os.File
	target, source, temporal *link
	process                  atomic.Pointer[os.Process]
}

func (w *world) newProgram(name string) *program {
	p := &program{name: name, binary: w.binary, dir: w.dir, target: w.newLink(w.target), source: w.newLink(w.source), temporal: w.newLink(w.temporal)}
	p.env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TEMPORAL_") || strings.HasPrefix(v, "PG") }),
		"GEOREFRESH_CONFIG="+w.configFile(), "PUSH_TOKEN="+pushToken, "TEMPORAL_ADDRESS="+p.temporal.Addr().String(),
		"TARGET_URL="+databaseURL(p.target.Addr().String()), "SOURCE_URL="+databaseURL(p.source.Addr().String()))
	var err error
	p.log, err = openLog(filepath.Join(w.dir, name+".log"))
	require.NoError(w.t, err)
	w.t.Cleanup(func() { _ = p.log.Close() })
	return p
}

func (w *world) newLink(to *server) *link {
	listener, err := listen()
	require.NoError(w.t, err)
	w.t.Cleanup(func() { _ = listener.Close() })
	l := &link{cuttable: listener, to: to}
	go l.serve(w.ctx)
	return l
}

func (p *program) command(ctx context.Context, args ...string) *exec.Cmd {
	fmt.Fprintf(p.log, "%s $ georefresh %s\n", time.Now().Format(time.StampMilli), strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, p.binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.env, p.log, p.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// supervise starts the program again whenever it ends, as systemd would.
func (w *world) supervise(p *program, command func() *exec.Cmd) {
	w.background.Go(func() {
		for ; w.ctx.Err() == nil; sleep(w.ctx, 500*time.Millisecond) {
			cmd := command()
			if err := cmd.Start(); err != nil {
				w.fail(err)
				return
			}
			p.process.Store(cmd.Process)
			// Status 1 is that of a worker which starts while Temporal is down. A panic has 2.
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() > 1 {
				w.fail(fmt.Errorf("%s has crashed: %w", p.name, err))
			}
		}
	})
}

// signal reports whether the program was running.
func (p *program) signal(signal syscall.Signal) bool {
	process := p.process.Load()
	return process != nil && process.Signal(signal) == nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// persist tries until it succeeds, or ctx ends.
func persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err
		}
		sleep(ctx, 250*time.Millisecond)
	}
}
