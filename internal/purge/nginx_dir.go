package purge

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/georefresh/georefresh/internal/tile"
)

var (
	// nginx names an entry by the MD5 of its key, under up to three levels of folders.
	nginxEntry  = regexp.MustCompile(`^[0-9a-f]{32}$`)
	nginxLevels = regexp.MustCompile(`^[0-9a-f]{1,2}(/[0-9a-f]{1,2}){0,2}$`)
)

// sweep removes the entries whose key ends in the path of a dirty tile, with any query string.
// nginx takes a missing file for a miss.
func (n nginx) sweep(set *tile.Set) step {
	var namers []namer
	for _, route := range n.routes {
		namers = append(namers, newNamer("", route.Path, `(?:$|[?&])`))
	}
	s := &sweep{dir: n.dir, pace: n.pace, enter: nginxLevels.MatchString}
	s.dirty = func(root *os.Root, name string) (bool, error) {
		if !nginxEntry.MatchString(path.Base(name)) {
			return false, nil
		}
		key, err := nginxKey(root, name)
		return slices.ContainsFunc(namers, func(n namer) bool { return n.dirty(set, key) }), err
	}
	return step{do: s.run}
}

// nginxKey reads the line that follows an entry's binary header.
func nginxKey(root *os.Root, name string) (string, error) {
	f, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	head := make([]byte, 4096)
	n, err := f.Read(head)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	_, rest, _ := bytes.Cut(head[:n], []byte("\nKEY: "))
	key, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(key), nil
}
