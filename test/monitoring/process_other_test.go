//go:build !linux

package monitoring

import "syscall"

func stopWithParent() *syscall.SysProcAttr { return nil }
