// Package archive opens the members of a zip file, within limits.
package archive

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
)

// maxListing bounds the list of members, which is held in memory.
const maxListing = 8 << 20

var errLongListing = errors.New("the list of members is too long")

// Zip is an open zip file.
type Zip struct {
	// Members leaves out folders, and the hidden files that macOS and others add.
	Members []Member

	file *os.File
}

// Open reads the list of a zip file's members.
func Open(in format.Input) (*Zip, error) {
	local, err := in.Path()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(local)
	if err != nil {
		return nil, err
	}
	members, err := list(file, in.Name)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Zip{Members: members, file: file}, nil
}

// Close closes the file.
func (z *Zip) Close() error { return z.file.Close() }

func list(file *os.File, archive string) (members []Member, err error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	budget := &budgeted{file, maxListing}
	r, err := zip.NewReader(budget, info.Size())
	if errors.Is(err, errLongListing) {
		return nil, fault.Permanentf("zip the layer by itself", "%s lists its members in over %d MiB", archive, maxListing>>20)
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no member's name is ever used as a path
		return nil, damaged(archive, err)
	}
	budget.left = math.MaxInt64

	for _, f := range r.File {
		name := strings.ReplaceAll(f.Name, `\`, "/")
		if !utf8.ValidString(name) {
			name, _ = charmap.CodePage437.NewDecoder().String(name) // it has a letter for every byte
		}
		if !strings.HasSuffix(name, "/") && !strings.HasPrefix(path.Base(name), ".") && !strings.Contains("/"+name, "/__MACOSX/") {
			f.CompressedSize64 = min(f.CompressedSize64, uint64(info.Size())) // a larger claim would hide its ratio
			members = append(members, Member{Name: strings.TrimPrefix(name, "./"), archive: archive, file: f})
		}
	}
	return members, nil
}

type budgeted struct {
	io.ReaderAt
	left int64
}

func (b *budgeted) ReadAt(p []byte, offset int64) (int, error) {
	if b.left -= int64(len(p)); b.left < 0 {
		return 0, errLongListing
	}
	return b.ReaderAt.ReadAt(p, offset)
}

// damaged blames the file for any error but one of the disk, which may pass.
func damaged(name string, err error) error {
	if disk, is := errors.AsType[*fs.PathError](err); is && disk.Op == "read" {
		return err
	}
	return fault.Permanentf("have it sent again, whole", "%s is cut off or damaged: %w", name, err)
}
