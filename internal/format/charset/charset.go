// Package charset turns a file's bytes into UTF-8, whatever they were saved in.
package charset

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/georefresh/georefresh/internal/fault"
)

const (
	headBytes = 4096
	remedy    = "name the file's encoding in source.encoding, such as utf-8, windows-1252 or shift_jis"
)

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	utf32LE = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	utf32BE = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
)

// UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
var marks = []struct {
	bytes string
	of    encoding.Encoding
}{
	{"\xff\xfe\x00\x00", utf32LE},
	{"\x00\x00\xfe\xff", utf32BE},
	{"\xff\xfe", utf16LE},
	{"\xfe\xff", utf16BE},
	{"\xef\xbb\xbf", unicode.UTF8},
}

// Open returns a file's text as UTF-8, with no byte order mark. It is [Detect] and then [Decode].
func Open(open func() (io.ReadCloser, error), declared string) (io.ReadCloser, error) {
	e, err := Detect(open, declared)
	if err != nil {
		return nil, err
	}
	return Decode(open, e)
}

// Detect finds the one encoding of a whole file, which it may read to its end. A
// byte order mark counts first, then the declared name, if any, and then the bytes.
func Detect(open func() (io.ReadCloser, error), declared string) (encoding.Encoding, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := bufio.NewReaderSize(file, 64<<10)
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, mark := range marks {
		if bytes.HasPrefix(head, []byte(mark.bytes)) {
			return mark.of, nil
		}
	}
	wide := byZeros(head)
	if declared == "" {
		if wide != nil {
			return wide, nil
		}
		return byCounting(in)
	}
	e, ok := Lookup(declared)
	if !ok {
		return nil, fault.Permanentf(remedy, "the encoding %q is unknown", declared)
	}
	if name := squeeze(declared); wide != nil && (name == "utf16" || name == "utf32") { // these leave the byte order open
		return wide, nil
	}
	return e, nil
}

// Decode opens a file whose encoding is known. In UTF-8, a stray byte stays as it
// is, so that it costs its own record and is never replaced unseen.
func Decode(open func() (io.ReadCloser, error), e encoding.Encoding) (io.ReadCloser, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	var decoded io.Reader = file
	if e != unicode.UTF8 {
		decoded = e.NewDecoder().Reader(file)
	}
	text := bufio.NewReader(decoded)
	for { // a program that takes the mark for text saves it twice
		head, err := text.Peek(len(byteOrderMark))
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, errors.Join(err, file.Close())
		}
		if string(head) != byteOrderMark {
			return readCloser{text, file}, nil
		}
		_, _ = text.Discard(len(head)) // they are in the buffer
	}
}

const byteOrderMark = "\ufeff"

type readCloser struct {
	io.Reader
	io.Closer
}
