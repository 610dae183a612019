package files

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/zeebo/xxh3"
)

// file is a local file or a download. It stays open, so that every pass reads the
// same one even if another is renamed over it.
type file struct {
	name   string // for messages
	handle *os.File
	size   int64

	// path and info are a local file's.
	path string
	info fs.FileInfo
	// byPath is set once a format has been given the path in place of the handle.
	byPath bool
	// scratch has the temporary files to remove.
	scratch []string
}

func (f *file) bytes() *io.SectionReader { return io.NewSectionReader(f.handle, 0, f.size) }

func (f *file) sum(ctx context.Context) (string, error) {
	hash := xxh3.New()
	if _, err := io.CopyBuffer(hash, interruptible{ctx, f.bytes()}, make([]byte, min(f.size+1, 256<<10))); err != nil {
		return "", fmt.Errorf("reading %s: %w", f.name, err)
	}
	sum := hash.Sum128().Bytes()
	return hex.EncodeToString(sum[:]), nil
}

// unchanged returns a passing fault if the file has been written to since it was opened.
func (f *file) unchanged() error {
	if f.info == nil {
		return nil
	}
	now, err := f.handle.Stat()
	if f.byPath {
		now, err = os.Stat(f.path)
	}
	if err != nil || !os.SameFile(now, f.info) || now.Size() != f.size || !now.ModTime().Equal(f.info.ModTime()) {
		return fmt.Errorf("%s changed while it was read", f.name)
	}
	return nil
}

// temporary returns a new file, which goes when f is closed.
func (f *file) temporary() (*os.File, error) {
	t, err := os.CreateTemp("", "georefresh-file-*")
	if err == nil {
		f.scratch = append(f.scratch, t.Name())
	}
	return t, err
}

// spill copies content into a temporary file, and returns that file's path.
func (f *file) spill(open func() (io.ReadCloser, error)) (string, error) {
	content, err := open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	t, err := f.temporary()
	if err != nil {
		return "", err
	}
	_, err = io.Copy(t, content)
	return t.Name(), errors.Join(err, t.Close())
}

func (f *file) close() {
	_ = f.handle.Close()
	for _, path := range f.scratch {
		_ = os.Remove(path)
	}
}

// interruptible ends a long read when its step is cancelled.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.Reader.Read(p)
}
