package shapefile

import (
	"bufio"
	"context"
	"io"

	"github.com/georefresh/georefresh/internal/format/archive"
)

// stream reads one of a Shapefile's files from its start to its end.
type stream struct {
	io.Closer
	member archive.Member
	in     *bufio.Reader
	offset int64
}

func openStream(ctx context.Context, m archive.Member) (*stream, error) {
	r, err := m.Open(ctx)
	if err != nil {
		return nil, err
	}
	return &stream{Closer: r, member: m, in: bufio.NewReaderSize(r, chunk)}, nil
}

const chunk = 64 << 10

// read returns the next n bytes, in buffer's memory. That grows as they come, since n may be a lie.
func (s *stream) read(buffer []byte, n int) ([]byte, error) {
	for buffer = buffer[:0]; len(buffer) < n; {
		part, err := s.in.Peek(min(n-len(buffer), chunk))
		if err != nil {
			return nil, cutOff(s.member, err)
		}
		buffer = append(buffer, part...)
		if err := s.skip(int64(len(part))); err != nil {
			return nil, err
		}
	}
	return buffer, nil
}

func (s *stream) skip(n int64) error {
	s.offset += n
	_, err := s.in.Discard(int(n))
	return cutOff(s.member, err)
}

// finish reads the rest, since only then is the zip's checksum compared.
func (s *stream) finish() error {
	_, err := io.Copy(io.Discard, s.in)
	return err
}
