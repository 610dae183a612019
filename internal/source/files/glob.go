package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source"
)

// entry is a file that the glob matches.
type entry struct {
	path string
	// name is the path below the glob's fixed folder, so it is the same wherever a worker has mounted that.
	name     string
	modified time.Time
	// stamp changes with every write, even one that puts the size and the time back.
	stamp string
}

// list returns the files, oldest first.
func (o origin) list() ([]entry, error) {
	pattern := o.settings.Files
	named := literal(pattern)
	folder, paths := filepath.Dir(named), []string{named}
	if info, err := os.Stat(named); err != nil || info.IsDir() { // a file's own name may have brackets
		if err == nil {
			pattern = filepath.Join(pattern, "*")
		}
		folder = fixedFolder(pattern)
		if paths, err = filepath.Glob(pattern); err != nil {
			return nil, fault.Permanentf("correct source.files", "%s: %w", pattern, err)
		}
	}

	var entries []entry
	for _, path := range paths {
		name, _ := filepath.Rel(folder, path) // it is below the folder
		if path != named && isScratch(pattern, path) {
			continue
		}
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, unreadable(err)
		case info.Mode().IsRegular():
			entries = append(entries, entry{path: path, name: filepath.ToSlash(name), modified: info.ModTime(), stamp: stampOf(path, info)})
		}
	}
	if len(entries) == 0 { // Glob keeps quiet about a folder that it cannot read
		if _, err := os.ReadDir(folder); err != nil {
			return nil, unreadable(fmt.Errorf("no file matches %s: %w", o.settings, err))
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(a.modified.Compare(b.modified), cmp.Compare(a.name, b.name)) })
	return entries, nil
}

// fixedFolder returns the part of a pattern before its first wildcard.
func fixedFolder(pattern string) string {
	folder := filepath.Dir(pattern)
	for strings.ContainsAny(escaped.ReplaceAllString(folder, ""), "*?[") {
		folder = filepath.Dir(folder)
	}
	return literal(folder)
}

// escaped matches a wildcard that stands for itself.
var escaped = regexp.MustCompile(`\[([*?[])\]`)

func literal(pattern string) string { return escaped.ReplaceAllString(pattern, "$1") }

func stampOf(path string, info fs.FileInfo) string {
	return digest(fmt.Sprint(info.Size(), info.ModTime().UnixNano(), identity(path)))
}

var scratchEndings = []string{
	"~", ".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp", ".bak", ".lock", ".lck",
	"-wal", "-shm", "-journal", ".md5", ".sha1", ".sha256", ".done", "_success", "thumbs.db", "desktop.ini",
}

// isScratch reports whether a wildcard has matched a hidden, lock, partial or marker
// file, or a hidden folder. What the pattern spells out is meant.
func isScratch(pattern, path string) bool {
	ends := func(ending string) bool {
		return strings.HasSuffix(strings.ToLower(path), ending) && !strings.HasSuffix(strings.ToLower(pattern), ending)
	}
	if slices.ContainsFunc(scratchEndings, ends) {
		return true
	}
	for ; path != filepath.Dir(path); path, pattern = filepath.Dir(path), filepath.Dir(pattern) {
		if first := filepath.Base(path)[0]; (first == '.' || first == '~') && filepath.Base(pattern)[0] != first {
			return true
		}
	}
	return false
}

func (o origin) noFile() error {
	return fault.Permanentf("put one there, or correct source.files", "no file matches %s", o.settings)
}

// unreadable sorts an error of the file system.
func unreadable(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return fault.Permanentf("correct source.files, or let every worker read it", "%w", err)
	}
	return err
}

// lagOf counts files, since their rows are not known before they are read.
func lagOf(waiting []entry) source.Lag {
	if len(waiting) == 0 {
		return source.Lag{}
	}
	return source.Lag{Changes: int64(len(waiting)), Age: max(0, time.Since(waiting[0].modified))}
}
