package devstack

import (
	"context"
	"os/exec"
	"syscall"
)

// Spawn starts one more server, which is given a free port of 127.0.0.1 and is ready once it listens there.
// Like the stack's own, it writes to a log and does not outlive this program.
func Spawn(ctx context.Context, name, logPath string, command func(address string) *exec.Cmd) (*Spawned, error) {
	s := &Spawned{}
	return s, withPorts([]int{0}, func(ports []int) (err error) {
		s.Address = address(ports[0])
		s.process, err = startServer(ctx, server{
			name: name, cmd: command(s.Address), logPath: logPath, stopSignal: syscall.SIGTERM,
			ready: func(ctx context.Context, _ int) error { return dial(ctx, s.Address) },
		})
		return err
	})
}

// Spawned is a server that [Spawn] has started.
type Spawned struct {
	Address string // host:port

	process *process
}

// PID returns the ID of its process.
func (s *Spawned) PID() int { return s.process.cmd.Process.Pid }

// Stop ends it and waits. It reports a server that had died by itself.
func (s *Spawned) Stop() error { return s.process.stop() }

// Kill ends it with no chance to tidy up.
func (s *Spawned) Kill() {
	s.process.stopSignal = syscall.SIGKILL
	s.process.end()
	s.process.err = nil
}
