package purge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/georefresh/georefresh/internal/fault"
)

// sweep walks the folders that exist under dir, and removes the dirty files.
type sweep struct {
	dir  string
	pace *pace
	// Both take a path from dir, with slashes. enter must bound the depth.
	enter func(folder string) bool
	dirty func(root *os.Root, file string) (bool, error)
	// reached is the last path that was dealt with, where another run carries on.
	reached []string
}

func (s *sweep) run(ctx context.Context) error {
	return inFolder(s.dir, func(root *os.Root) error { return s.walk(ctx, root, ".", s.reached) })
}

// walk skips all that comes before the path from, which starts at folder.
func (s *sweep) walk(ctx context.Context, root *os.Root, folder string, from []string) error {
	entries, err := fs.ReadDir(root.FS(), folder)
	if err != nil {
		return unlessGone(err)
	}
	if len(from) > 0 {
		at, found := slices.BinarySearchFunc(entries, from[0], func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		if entries, from = entries[at:], from[1:]; !found {
			from = nil
		}
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch link := entry.Type() == fs.ModeSymlink; {
		case ctx.Err() != nil:
			return ctx.Err()
		case (entry.IsDir() || link) && s.enter(name):
			err = s.walk(ctx, root, name, from)
		case entry.Type().IsRegular() || link:
			err = s.visit(ctx, root, name)
		}
		if err != nil {
			return err
		}
		s.reached, from = strings.Split(name, "/"), nil
	}
	return nil
}

func (s *sweep) visit(ctx context.Context, root *os.Root, name string) error {
	if dirty, err := s.dirty(root, name); err != nil || !dirty {
		return unlessGone(err)
	}
	if err := s.pace.take(ctx, 1); err != nil {
		return err
	}
	return unlessGone(root.Remove(name))
}

// inFolder gives work a root that it cannot leave, and sorts its faults.
func inFolder(dir string, work func(*os.Root) error) error {
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		err = work(root)
	}
	failure, ofPath := errors.AsType[*fs.PathError](err)
	if !ofPath {
		return err
	}
	_, ofSystem := errors.AsType[syscall.Errno](failure)
	switch {
	case root == nil && (!ofSystem || unlessGone(err) == nil):
		// A slip or a missing mount would otherwise pass for an empty cache.
		return fault.Permanentf("create it, or set dir to the cache's folder as every worker sees it", "open the cache's folder: %w", err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fault.Permanentf("let the worker's user read and delete there", "purge %s: %w", dir, err)
	case !ofSystem: // os.Root has no name for its refusal
		return fault.Permanentf("links are not followed out of dir, so list their target as a cache of its own", "purge %s: %w", dir, err)
	}
	return fmt.Errorf("purge %s: %w", dir, err)
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
