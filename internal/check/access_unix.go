//go:build unix

package check

import (
	"io/fs"
	"syscall"
)

func access(dir string) error {
	const writeAndEnter = 0o3
	if err := syscall.Access(dir, writeAndEnter); err != nil {
		return &fs.PathError{Op: "write to", Path: dir, Err: err}
	}
	return nil
}
