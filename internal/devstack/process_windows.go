package devstack

import (
	"os"
	"syscall"
)

func childAttributes(*account, syscall.Signal) *syscall.SysProcAttr { return nil }

// signalGroup kills, because Windows cannot deliver any other signal.
func signalGroup(leader *os.Process, _ syscall.Signal) { _ = leader.Kill() }
