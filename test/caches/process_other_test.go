//go:build !linux

package caches

import "syscall"

func stopWithParent() *syscall.SysProcAttr { return nil }
