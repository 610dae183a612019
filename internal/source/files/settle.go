package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

var errWriting = errors.New("it is still being written")

// open opens a file once it has been left alone for source.settle.
func (o origin) open(ctx context.Context, e entry) (*file, error) {
	handle, err := os.Open(e.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err // it was there a moment ago, so a retry looks again
	} else if err != nil {
		return nil, unreadable(err)
	}
	f := &file{name: e.path, path: e.path, handle: handle}
	if f.info, err = handle.Stat(); err == nil {
		f.size = f.info.Size()
		err = f.settle(ctx, *o.settings.Settle)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *file) settle(ctx context.Context, quiet time.Duration) error {
	// A time in the future, from another clock, says nothing of the file's age.
	wait := quiet - max(0, time.Since(f.info.ModTime()))
	if wait <= 0 && hasWriter(f.handle) { // which may be about to close it
		wait = min(quiet, time.Second)
	}
	if wait > 0 {
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
	if f.unchanged() != nil || hasWriter(f.handle) {
		return errWriting
	}
	return nil
}

// leave puts a file off until a later refresh. The first one has nothing to go on with.
func (o origin) leave(e entry, at inbox.Position) error {
	if at == nil {
		return fault.Permanentf("refresh again once it is whole", "%s is still being written", e.path)
	}
	o.Log.Warn("leaving a file that is still being written", "file", e.path)
	return nil
}
