package devstack

import "syscall"

// Crash is Stop without a clean shutdown: Temporal is killed, and PostgreSQL
// stops immediately, so that its next start on the same Dir is a recovery.
func (s *Stack) Crash() error {
	if s.temporal != nil {
		s.temporal.stopSignal = syscall.SIGKILL
	}
	if s.postgres != nil {
		s.postgres.stopSignal = syscall.SIGQUIT
	}
	return s.Stop()
}
