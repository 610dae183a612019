package geojson

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/georefresh/georefresh/internal/record"
)

// scanner cuts a stream into values by their brackets alone. So a value that is not
// valid JSON need not end the file, and no more than one value is ever in memory.
type scanner struct {
	in     io.Reader
	buffer []byte
	rest   []byte // the part of buffer that is read and not yet taken
	err    error  // why there is no more; io.EOF at the end
	line   int64  // of rest's first byte
	// byLine is set while values are seen to have a line each. A brace that begins a line then begins a value.
	byLine bool
	// strict ends every value at its line. It is set once one was bad, so that no others cost a long search.
	strict bool
}

const (
	chunk           = 256 << 10
	recordSeparator = 0x1E // begins each text of RFC 8142
	dosEnd          = 0x1A
)

// has reads until rest has a byte at i, and reports whether it has.
func (s *scanner) has(i int) bool {
	for i >= len(s.rest) && s.err == nil {
		if cap(s.rest) == len(s.rest) {
			s.buffer = slices.Grow(append(s.buffer[:0], s.rest...), max(min(chunk, 4096+2*cap(s.buffer)), len(s.rest)/2))
			s.rest = s.buffer
		}
		var n int
		n, s.err = s.in.Read(s.rest[len(s.rest):cap(s.rest)])
		s.rest = s.rest[:len(s.rest)+n]
	}
	return i < len(s.rest)
}

// take returns bytes that are valid until the next read.
func (s *scanner) take(n int) []byte {
	taken := s.rest[:n]
	s.rest, s.line = s.rest[n:], s.line+int64(bytes.Count(taken, []byte{'\n'}))
	return taken
}

// unread puts text before the rest.
func (s *scanner) unread(text string) {
	if taken := cap(s.buffer) - cap(s.rest); taken >= len(text) {
		s.rest = s.buffer[taken-len(text) : taken+len(s.rest)]
		copy(s.rest, text)
		return
	}
	s.buffer = append([]byte(text), s.rest...)
	s.rest = s.buffer
}

// next skips what stands between values, and reports whether one follows.
func (s *scanner) next() bool {
	for s.has(0) {
		switch c := s.rest[0]; {
		case c == ' ', c == '\n', c == '\r', c == '\t', c == ',', c == recordSeparator, c == dosEnd:
			s.take(1)
		case c == bom[0] && s.has(2) && bytes.HasPrefix(s.rest, bom): // of files that were joined
			s.take(len(bom))
		default:
			return true
		}
	}
	return false
}

var (
	errCutOff     = errors.New("the file ends within it")
	errUnbalanced = errors.New("it is not valid JSON: its quotes or brackets do not pair up")
	errCollection = errors.New("a collection begins")
)

var structural = [256]bool{'"': true, '\\': true, '{': true, '}': true, '[': true, ']': true, '\n': true, recordSeparator: true}

// measure returns the length of the object or array at rest[start]. If outermost is
// set, it stops with errCollection after the bracket that opens a member "features".
func (s *scanner) measure(start int, outermost bool) (int, error) {
	depth, deepest, quoted := 0, 0, false
	fail := func(err error) (int, error) {
		if deepest > record.MaxDepth {
			err = errTooDeep
		}
		return 0, err
	}
	for i := start; ; i++ {
		for rest := s.rest; i < len(rest) && !structural[rest[i]]; {
			i++
		}
		if i-start >= record.MaxBytes {
			return fail(errTooLarge)
		} else if i >= len(s.rest) && !s.has(i) {
			return fail(errCutOff)
		}
		switch c := s.rest[i]; {
		case c == '"':
			quoted = !quoted
		case c == recordSeparator, c == '\n' && (quoted || s.strict || s.byLine && s.has(i+1) && s.rest[i+1] == '{'):
			return fail(errUnbalanced)
		case quoted:
			if c == '\\' && s.has(i+1) && s.rest[i+1] != '\n' {
				i++
			}
		case c == '[' && outermost && depth == 1 && namesFeatures(s.rest[start:i]):
			return i + 1 - start, errCollection
		case c == '{', c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}', c == ']':
			if depth--; depth == 0 {
				return i + 1 - start, nil
			}
		}
	}
}

func namesFeatures(before []byte) bool {
	const name = `"features"`
	before = bytes.TrimSpace(bytes.TrimSuffix(bytes.TrimSpace(before), []byte{':'}))
	return len(before) > len(name) && bytes.EqualFold(before[len(before)-len(name):], []byte(name))
}

// until returns the place of the first of some bytes from rest[start] on. It gives up at the end, and at the limit.
func (s *scanner) until(start int, stop func(byte) bool) int {
	i := start
	for i-start <= record.MaxBytes && s.has(i) && !stop(s.rest[i]) {
		i++
	}
	return i
}

// endsValue reports whether what follows rest[i-1] may follow a value. A stray brace
// makes the first part of a feature look whole, but leaves its other members behind.
func (s *scanner) endsValue(i int) bool {
	i = s.until(i, func(c byte) bool { return c != ' ' && c != '\t' && c != ',' })
	return !s.has(i) || s.rest[i] != '"' && s.rest[i] != '}'
}

func endsLine(c byte) bool { return c == '\n' || c == recordSeparator }
