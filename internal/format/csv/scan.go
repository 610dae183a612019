package csv

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/georefresh/georefresh/internal/record"
)

// maxCells leaves room for a geometry, and for empty columns between the others.
const maxCells = 2 * record.MaxColumns

// row is valid until the next one is scanned. Its strings may be kept.
type row struct {
	cells []cell
	// width counts the cells, also those beyond maxCells, and used those up to the last that is not blank.
	width, used int
	raw         string
	line        int64
	// ended is set if a line's end follows, and inQuotes if the file ends before a closing quote.
	ended, inQuotes bool
	strayQuote      bool
}

type cell struct {
	text   string
	quoted bool
}

// scanner splits text into rows, as RFC 4180 has them and a little more. Unlike
// encoding/csv, it takes any line end, bounds a row, keeps it as it came, and
// does not let one stray quote swallow the rows after it.
type scanner struct {
	in        io.Reader
	separator byte
	stops     [256]bool // the bytes that end an unquoted cell

	buffer []byte // what has been read
	rest   []byte // and of that, what is yet to be scanned
	atEnd  bool
	offset int64
	line   int64

	spans []span
	row   row
}

type span struct {
	from, to        int
	quoted, doubled bool
}

func newScanner(in io.Reader, separator byte, line int64) *scanner {
	s := &scanner{in: in, separator: separator, line: line, buffer: make([]byte, 64<<10)}
	s.stops[separator], s.stops['\n'], s.stops['\r'] = true, true, true
	return s
}

// next returns io.EOF after the last row.
func (s *scanner) next() (*row, error) {
	for {
		if s.atEnd && len(s.rest) == 0 {
			return nil, io.EOF
		}
		size := s.split()
		switch {
		case size > record.MaxBytes:
			return nil, tooLong(s.line)
		case size+1 < len(s.rest) || s.atEnd: // a CR may yet be followed by LF
			return s.take(size), nil
		}
		if err := s.refill(); err != nil {
			return nil, err
		}
	}
}

// refill at least doubles a row that fills the buffer, so scanning it afresh stays linear.
func (s *scanner) refill() error {
	if len(s.rest) > len(s.buffer)/2 {
		s.buffer = make([]byte, min(2*len(s.buffer), record.MaxBytes+len("\r\n")))
	}
	n := copy(s.buffer, s.rest)
	for n < len(s.buffer) && !s.atEnd { // io.ReadFull would make a cut-off gzip look like an end
		more, err := s.in.Read(s.buffer[n:])
		if s.atEnd = errors.Is(err, io.EOF); err != nil && !s.atEnd {
			return err
		}
		n += more
	}
	s.rest = s.buffer[:n]
	return nil
}

// split finds the cells of the next row, as far as it has been read, and returns its size.
func (s *scanner) split() int {
	s.spans, s.row = s.spans[:0], row{cells: s.row.cells[:0], line: s.line}
	for at := 0; ; at++ {
		var c span
		c, at = s.cell(at)
		if s.row.width++; s.row.width <= maxCells {
			s.spans = append(s.spans, c)
		}
		if c.to > c.from && (s.rest[c.from] > ' ' || len(bytes.TrimSpace(s.rest[c.from:c.to])) > 0) {
			s.row.used = s.row.width
		}
		if at == len(s.rest) || s.rest[at] != s.separator {
			return at
		}
	}
}

// cell returns the cell that starts at a place, and where it ends.
func (s *scanner) cell(from int) (span, int) {
	text := s.rest
	opens := s.skipSpaces(from)
	startsQuoted := opens < len(text) && text[opens] == '"'
	if startsQuoted {
		if c, end, ok := s.quotedCell(opens + 1); ok {
			return c, end
		}
	}
	end := opens
	for end < len(text) && !s.stops[text[end]] {
		end++
	}
	// `"Big" Apple` is plain text. In `"a "b" c"` and `"a`, what was meant is a guess.
	if startsQuoted && (text[end-1] == '"' || bytes.Count(text[from:end], []byte{'"'})%2 == 1) {
		s.row.strayQuote = true
	}
	return span{from: from, to: end}, end
}

// quotedCell fails if the closing quote is not the end of the cell.
func (s *scanner) quotedCell(from int) (c span, end int, ok bool) {
	text := s.rest
	c = span{from: from, quoted: true}
	for at := from; ; at = c.to + 2 {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			c.to, s.row.inQuotes = len(text), true
			return c, len(text), true
		}
		if c.to = at + i; c.to+1 == len(text) || text[c.to+1] != '"' {
			end = s.skipSpaces(c.to + 1)
			return c, end, end == len(text) || s.stops[text[end]]
		}
		c.doubled = true
	}
}

func (s *scanner) skipSpaces(at int) int {
	for at < len(s.rest) && (s.rest[at] == ' ' || s.rest[at] == '\t') && s.rest[at] != s.separator {
		at++
	}
	return at
}

// take makes the row that split has found, and moves past it.
func (s *scanner) take(size int) *row {
	r := &s.row
	r.raw, r.ended = string(s.rest[:size]), size < len(s.rest)
	anyQuoted := false
	for _, c := range s.spans {
		text := r.raw[c.from:c.to]
		if c.doubled {
			text = strings.ReplaceAll(text, `""`, `"`)
		}
		r.cells = append(r.cells, cell{text, c.quoted})
		anyQuoted = anyQuoted || c.quoted
	}
	if s.line++; anyQuoted {
		s.line += int64(strings.Count(r.raw, "\n") + strings.Count(r.raw, "\r") - strings.Count(r.raw, "\r\n"))
	}
	if bytes.HasPrefix(s.rest[size:], []byte("\r\n")) {
		size += 2
	} else if r.ended {
		size++
	}
	s.rest, s.offset = s.rest[size:], s.offset+int64(size)
	return r
}
