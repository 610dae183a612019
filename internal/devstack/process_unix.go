//go:build unix

package devstack

import (
	"os"
	"syscall"
)

// childAttributes puts a child in a process group of its own, out of reach of
// the terminal's Ctrl-C.
func childAttributes(user *account, parentDeath syscall.Signal) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if user != nil {
		attributes.Credential = &syscall.Credential{Uid: user.uid, Gid: user.gid}
	}
	setParentDeathSignal(attributes, parentDeath)
	return attributes
}

func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal) // fails only if the group has ended
}
