package purge

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// listDir is a pipeline's folder of tile lists. Beside the batch folders it has:
//
//	.georefresh/claims/<name>/<request id>  which purge a folder's name belongs to
//	.georefresh/drafts/                     folders being written
//	.georefresh/trash/                      folders being deleted
//	.georefresh/scanned                     when old folders were last looked for
//
// Workers agree through the renaming of folders alone, which is atomic and does
// not replace a folder that holds something. Shared storage often has no locks
// or links.
type listDir string

func (d listDir) batch(name string) string { return filepath.Join(string(d), name) }

func (d listDir) state(path ...string) string {
	return filepath.Join(string(d), ".georefresh", filepath.Join(path...))
}

func (d listDir) prepare() error {
	for _, name := range []string{"claims", "drafts", "trash"} {
		if err := makeDirs(d.state(name)); err != nil {
			return err
		}
	}
	return nil
}

// claim returns the folder name that belongs to the request with this id, taking
// the first free one if none does, and whether that folder is already written.
func (d listDir) claim(batch int64, id string) (name string, written bool, err error) {
	name = strconv.FormatInt(batch, 10)
	for n := 2; ; n++ {
		// A claim is made before its folder, so it is read after it. A folder
		// that turns out to have none is not ours to reuse.
		if written, err = exists(d.batch(name)); err != nil {
			return "", false, err
		}
		if !written {
			// A claim that is lost in a crash costs only a second copy of the
			// list, so it is not synced.
			err := d.publish(d.state("claims", name), func(draft string) error {
				return os.WriteFile(filepath.Join(draft, id), nil, fileMode)
			})
			if err != nil {
				return "", false, err
			}
		}
		if ours, err := exists(d.state("claims", name, id)); ours || err != nil {
			return name, written, err
		}
		name = fmt.Sprintf("%d-%d", batch, n)
	}
}

// publish makes a folder appear at path with all that fill puts in it, unless
// there is a folder already.
func (d listDir) publish(path string, fill func(draft string) error) error {
	draft := d.state("drafts", rand.Text())
	if err := makeDir(draft); err != nil {
		return err
	}
	// A draft that cannot be removed now is pruned later.
	defer func() { _ = os.RemoveAll(draft) }()
	if err := fill(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
