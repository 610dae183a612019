package shapefile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/archive"
	"github.com/georefresh/georefresh/internal/record"
)

const (
	magic       = "\x00\x00\x27\x0a"
	headerBytes = 100
	// Both an entry of the .shx and the head of a shape are two numbers, of which the second is the shape's size.
	entryBytes = 8
)

var (
	errNoMore   = errors.New("there are no more shapes")
	errTooLarge = fmt.Errorf("has over %d MiB", record.MaxBytes>>20)
)

// shapes reads a .shp. It follows the .shx if there is one, since a program that
// edits in place leaves old shapes lying, and puts their successors at the end.
type shapes struct {
	*stream
	end      int64
	index    *stream
	indexEnd int64
	// unpack is called, once, if the index leads backwards.
	unpack   func() (string, error)
	unpacked *os.File
	buffer   []byte
	// spent counts the bytes of all shapes so far.
	spent int64
}

func openShapes(ctx context.Context, l layer) (*shapes, error) {
	s := &shapes{unpack: func() (string, error) { return l[".shp"].Unpack(ctx) }}
	var err error
	if s.stream, s.end, err = openPastHeader(ctx, l[".shp"]); err != nil {
		return nil, err
	}
	if shx, has := l[".shx"]; has {
		if s.index, s.indexEnd, err = openPastHeader(ctx, shx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func openPastHeader(ctx context.Context, m archive.Member) (s *stream, end int64, err error) {
	if s, err = openStream(ctx, m); err != nil {
		return nil, 0, err
	}
	header, err := s.read(nil, headerBytes)
	switch {
	case err != nil:
	case string(header[:len(magic)]) != magic:
		err = fault.Permanentf(resend, "%s does not begin as a Shapefile does", m)
	case size(header[24:]) > m.Size():
		err = fault.Permanentf(resend, "%s is cut off after %d of its %d bytes", m, m.Size(), size(header[24:]))
	default:
		return s, size(header[24:]), nil
	}
	return nil, 0, errors.Join(err, s.Close())
}

// size reads a number of bytes, which the format counts in pairs.
func size(b []byte) int64 { return 2 * int64(binary.BigEndian.Uint32(b)) }

// next returns a shape's bytes, which are valid until the next call.
func (s *shapes) next() (shape []byte, err error) {
	if s.index == nil && s.offset >= s.end || s.index != nil && s.index.offset >= s.indexEnd {
		return nil, errNoMore
	}
	if s.index != nil {
		if s.buffer, err = s.index.read(s.buffer, entryBytes); err != nil {
			return nil, err
		} else if size(s.buffer) == 0 && size(s.buffer[4:]) == 0 { // some programs write no shape for a NULL
			return make([]byte, 4), nil
		} else if err := s.seek(size(s.buffer)); err != nil {
			return nil, err
		}
	}
	if s.buffer, err = s.read(s.buffer, entryBytes); err != nil {
		return nil, err
	}
	n := size(s.buffer[4:])
	// Shapes that overlap would let a small file give features without end.
	if s.spent += entryBytes + n; s.offset+n > s.member.Size() || s.spent > s.member.Size() {
		return nil, fault.Permanentf(resend, "%s is damaged: the shape at byte %d does not fit into it", s.member, s.offset-entryBytes)
	}
	if n > record.MaxBytes {
		if err := s.seek(s.offset + n); err != nil {
			return nil, err
		}
		return nil, errTooLarge
	}
	s.buffer, err = s.read(s.buffer, int(n))
	return s.buffer, err
}

func (s *shapes) seek(offset int64) error {
	switch ahead := offset - s.offset; {
	case offset < headerBytes || offset > s.member.Size():
		return fault.Permanentf(resend, "%s does not belong to its .shx, which points to byte %d", s.member, offset)
	case ahead >= 0 && (s.unpacked == nil || ahead < chunk):
		return s.skip(ahead)
	case s.unpacked == nil:
		path, err := s.unpack()
		if err != nil {
			return err
		}
		if s.unpacked, err = os.Open(path); err != nil {
			return errors.Join(err, os.Remove(path))
		}
	}
	s.in.Reset(io.NewSectionReader(s.unpacked, offset, s.member.Size()-offset))
	s.offset = offset
	return nil
}

func (s *shapes) finish() error {
	if s.index != nil {
		if err := s.index.finish(); err != nil {
			return err
		}
	}
	return s.stream.finish()
}

func (s *shapes) Close() error {
	err := s.stream.Close()
	if s.index != nil {
		err = errors.Join(err, s.index.Close())
	}
	if s.unpacked != nil {
		err = errors.Join(err, s.unpacked.Close(), os.Remove(s.unpacked.Name()))
	}
	return err
}
