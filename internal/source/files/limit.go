package files

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
)

type counted struct {
	io.Reader
	bytes *int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.bytes += int64(n)
	return n, err
}

// unpacking reads what a file unpacks to, within the limits.
type unpacking struct {
	name     string
	from     io.Reader
	packed   *int64
	unpacked int64
}

func (u *unpacking) Read(p []byte) (int, error) {
	n, err := u.from.Read(p)
	u.unpacked += int64(n)
	if excess := format.CheckUnpacked(u.name, *u.packed, u.unpacked); excess != nil {
		return 0, excess
	}
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, damaged(u.name, err)
}

// damaged sorts an error of a decompressor, which also passes on those of the disk.
func damaged(name string, err error) error {
	_, ofDisk := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil, ofDisk, fault.IsPermanent(err), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fault.Permanentf("wait until it is written whole, or have it sent again", "%s is cut off within its compressed data", name)
	}
	return fault.Permanentf("have it sent again", "%s cannot be unpacked: %w", name, err)
}
