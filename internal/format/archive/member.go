package archive

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"os"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
)

const encrypted = 1 // among a member's flags

// Member is a file in a zip.
type Member struct {
	// Name has its folders too, with forward slashes.
	Name string

	archive string
	file    *zip.File
}

func (m Member) String() string { return m.Name + " in " + m.archive }

// Size is what it claims to unpack to. Reading it fails where that is untrue.
func (m Member) Size() int64 { return int64(min(m.file.UncompressedSize64, format.MaxUnpacked+1)) }

// Open returns its bytes. Damage may show only at their end, where the checksum is compared.
func (m Member) Open(ctx context.Context) (io.ReadCloser, error) {
	if err := format.CheckUnpacked(m.String(), int64(m.file.CompressedSize64), m.Size()); err != nil {
		return nil, err
	} else if m.file.Flags&encrypted != 0 {
		return nil, fault.Permanentf("zip it without a password", "%s is encrypted", m)
	}
	r, err := m.file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, fault.Permanentf("zip it with Deflate, the usual method", "%s is packed with the method %d", m, m.file.Method)
	} else if err != nil {
		return nil, damaged(m.String(), err)
	}
	return &reader{r, ctx, m}, nil
}

type reader struct {
	io.ReadCloser
	ctx    context.Context
	member Member
}

func (r *reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(r.member.String(), err)
	}
	return n, err
}

// Unpack writes it to a temporary file, which the caller removes, and returns the path.
func (m Member) Unpack(ctx context.Context) (string, error) {
	r, err := m.Open(ctx)
	if err != nil {
		return "", err
	}
	defer r.Close()
	file, err := os.CreateTemp("", "georefresh-member-*")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, r)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
