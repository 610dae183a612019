//go:build unix && !linux

package devstack

import "syscall"

// setParentDeathSignal does nothing, because macOS and most BSDs have no such signal.
func setParentDeathSignal(*syscall.SysProcAttr, syscall.Signal) {}
