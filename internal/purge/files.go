package purge

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// The reader of a tile list is usually another user, so these bits are set
// whatever the worker's umask.
const (
	dirMode  fs.FileMode = 0o755
	fileMode fs.FileMode = 0o644
)

func exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// makeDirs durably creates path and its parents. Folders that exist keep their
// permissions.
func makeDirs(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDirs(parent); err != nil {
		return err
	}
	if err := makeDir(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

func makeDir(path string) error {
	if err := os.Mkdir(path, 0o777); err != nil {
		return err
	}
	return widen(path, dirMode)
}

// writeFile durably creates a file with what fill writes to it.
func writeFile(path string, fill func(*os.File) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := errors.Join(widen(path, fileMode), fill(f)); err != nil {
		return errors.Join(err, f.Close())
	}
	return errors.Join(f.Sync(), f.Close())
}

// widen adds permissions and takes none away, so a shared group keeps its own.
func widen(path string, mode fs.FileMode) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&mode == mode {
		return err
	}
	return os.Chmod(path, info.Mode()|mode)
}

// syncDir makes a folder's entries durable, on the systems that can.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = f.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, f.Close())
}
