//go:build unix

package files

import "golang.org/x/sys/unix"

// identity returns a file's inode, and the time of its last change, which no program can set.
func identity(path string) [2]int64 {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // a failure gives another stamp, and opening the file reports it
	return [2]int64{int64(stat.Ino), stat.Ctim.Nano()}
}
