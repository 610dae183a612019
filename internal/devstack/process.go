package devstack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// stopTimeout is how long a process may take to stop before it is killed.
const stopTimeout = 20 * time.Second

// process is a child that does not outlive this program.
type process struct {
	cmd        *exec.Cmd
	stopSignal syscall.Signal
	explain    func(error) error // adds a server's name and log to an error
	done       chan struct{}
	err        error // set before done is closed
}

func startProcess(cmd *exec.Cmd, user *account, stopSignal syscall.Signal) (*process, error) {
	p := &process{cmd: cmd, stopSignal: stopSignal, done: make(chan struct{})}
	cmd.SysProcAttr = childAttributes(user, stopSignal)
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends,
		// so this one is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// stop ends a server, and reports one that had not waited to be asked.
func (p *process) stop() error {
	if p == nil {
		return nil
	}
	select {
	case <-p.done:
		if p.err != nil {
			return p.explain(fmt.Errorf("had already ended (%w)", p.err))
		}
	default:
		p.end()
	}
	return nil
}

// end signals the process and its group, and waits until it is gone.
func (p *process) end() {
	select {
	case <-p.done:
		return
	default:
	}
	signalGroup(p.cmd.Process, p.stopSignal)
	select {
	case <-p.done:
	case <-time.After(stopTimeout):
		signalGroup(p.cmd.Process, syscall.SIGKILL)
		<-p.done
	}
}

// Run is cmd.Run, except that cancelling ctx ends the command and its children.
// The command cannot read from the terminal.
func Run(ctx context.Context, cmd *exec.Cmd) error { return runAs(ctx, cmd, nil) }

func runAs(ctx context.Context, cmd *exec.Cmd, user *account) error {
	// The go command tidies up after SIGINT, and not after SIGTERM.
	p, err := startProcess(cmd, user, syscall.SIGINT)
	if err != nil {
		return err
	}
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		p.end()
		return ctx.Err()
	}
}

func environWithout(prefix string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}
