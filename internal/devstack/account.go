package devstack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
)

// spillRoot takes the folders that PostgreSQL's account could not reach where
// they belong. Only root needs it, and only root can write there.
var spillRoot = "/var/lib/georefresh"

// account is the user that root runs PostgreSQL as. nil is the current user.
type account struct {
	name     string
	uid, gid uint32
}

func postgresAccount() (*account, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// On macOS, nobody is -2.
		uid, uidErr := strconv.ParseInt(u.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(u.Gid, 10, 64)
		if uidErr == nil && gidErr == nil {
			return &account{name: name, uid: uint32(uid), gid: uint32(gid)}, nil
		}
	}
	return nil, errors.New("PostgreSQL refuses to run as root, and there is no user postgres or nobody; run as an ordinary user")
}

func (a *account) own(path string) error {
	if a == nil {
		return nil
	}
	return os.Chown(path, int(a.uid), int(a.gid))
}

// reaches tries to enter dir as the account, which also covers links and ACLs.
func (a *account) reaches(dir string) bool {
	if a == nil {
		return true
	}
	cmd := exec.Command("/bin/sh", "-c", ":")
	cmd.Dir = dir
	return runAs(context.Background(), cmd, a) == nil
}

func reachableTempDir(a *account) (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || !a.reaches(parent) {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "georefresh-stack-")
	if err != nil || a == nil {
		return dir, err
	}
	return dir, os.Chmod(dir, 0o711)
}

// reachableDir makes the folder path and returns where it really is. If the
// account cannot get there, as under /root, path becomes a link into spillRoot:
// opening up the folders above it would expose whatever else they hold.
func reachableDir(path string, a *account, log io.Writer) (string, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && a.reaches(resolved) {
		return resolved, nil
	}
	if a.reaches(filepath.Dir(path)) {
		return path, mkdirOpen(path)
	}
	// This clears a dangling link, and refuses a folder that holds anything.
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("user %s, who runs PostgreSQL, cannot reach %s; move or remove it: %w", a.name, path, err)
	}
	hash := sha256.Sum256([]byte(path))
	spill := filepath.Join(spillRoot, fmt.Sprintf("%s-%x", filepath.Base(path), hash[:6]))
	notify(log, "User %s, who runs PostgreSQL, cannot reach %s, so that will be a link to %s.", a.name, path, spill)
	// Whoever removed the link meant to start afresh.
	if err := os.RemoveAll(spill); err != nil {
		return "", err
	}
	if err := errors.Join(mkdirOpen(spillRoot), mkdirOpen(spill)); err != nil {
		return "", err
	}
	return spill, os.Symlink(spill, path)
}

// mkdirOpen makes a folder that others can enter, whatever the umask.
func mkdirOpen(path string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}
