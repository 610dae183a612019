package monitoring

import "syscall"

// stopWithParent covers a test binary that times out, and so runs no clean-up.
func stopWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
