package charset

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/georefresh/georefresh/internal/fault"
)

// byZeros tells UTF-16 and UTF-32 by where the zeros of their ASCII characters
// fall. It returns nil for any other encoding.
func byZeros(head []byte) encoding.Encoding {
	var zeros [4]int
	units := len(head) / 4
	for i, b := range head[:units*4] {
		if b == 0 {
			zeros[i%4]++
		}
	}
	even, odd := zeros[0]+zeros[2], zeros[1]+zeros[3]
	switch {
	case units == 0:
		return nil
	case zeros[3] == units && zeros[2] > units/2 && zeros[0] <= units/2:
		return utf32LE
	case zeros[0] == units && zeros[1] > units/2 && zeros[3] <= units/2:
		return utf32BE
	case odd > units/3 && odd > 4*even:
		return utf16LE
	case even > units/3 && even > 4*odd:
		return utf16BE
	}
	return nil
}

// byCounting chooses between UTF-8 and Windows-1252, and refuses what looks like neither.
func byCounting(in *bufio.Reader) (encoding.Encoding, error) {
	var t tally
	for last := false; !last; {
		chunk, err := in.Peek(in.Size())
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return nil, err
		}
		_, _ = in.Discard(t.add(chunk, last)) // they are in the buffer
	}
	const chance = 10 // text in Windows-1252 forms a character of UTF-8 now and then
	switch {
	case t.strays == 0 || t.characters > t.strays:
		return unicode.UTF8, nil
	case t.undefined || t.inRuns*3 > t.strays:
		return nil, fault.Permanentf(remedy, "line %d is not UTF-8 (byte 0x%X), and the file does not look like Windows-1252", t.firstLine, t.first)
	case t.characters*chance > t.strays:
		return nil, fault.Permanentf(remedy, "line %d is not UTF-8 (byte 0x%X), although other text in the file is", t.firstLine, t.first)
	}
	return charmap.Windows1252, nil
}

// tally counts what a file holds beyond ASCII.
type tally struct {
	characters int64 // of UTF-8
	strays     int64 // bytes that are part of no such character
	// Western languages have an accent here and there, and other scripts whole words of such bytes.
	run, inRuns int64
	undefined   bool // a stray has no meaning in Windows-1252

	feeds, returns int64
	first          byte
	firstLine      int64
}

// add returns how many bytes it has counted. It leaves a character that the next chunk may complete.
func (t *tally) add(chunk []byte, last bool) int {
	const word = 4
	i := 0
	for i < len(chunk) {
		b := chunk[i]
		if b < utf8.RuneSelf {
			t.run = 0
			i += 1 + asciiWords(chunk[i+1:])
			continue
		}
		if !last && !utf8.FullRune(chunk[i:]) {
			break
		}
		_, size := utf8.DecodeRune(chunk[i:])
		if t.run += int64(size); size > 1 {
			t.characters++
			i += size
			continue
		}
		if t.strays++; t.strays == 1 {
			t.countLines(chunk[:i])
			t.first, t.firstLine = b, 1+cmp.Or(t.feeds, t.returns)
		}
		if t.run >= word {
			t.inRuns++
		}
		t.undefined = t.undefined || charmap.Windows1252.DecodeByte(b) == utf8.RuneError
		i++
	}
	t.countLines(chunk[:i])
	return i
}

// asciiWords measures the ASCII that text begins with, in steps of eight bytes.
func asciiWords(text []byte) (n int) {
	const highBits = 0x8080808080808080
	for len(text)-n >= 8 && binary.LittleEndian.Uint64(text[n:])&highBits == 0 {
		n += 8
	}
	return n
}

func (t *tally) countLines(text []byte) {
	t.feeds += int64(bytes.Count(text, []byte{'\n'}))
	t.returns += int64(bytes.Count(text, []byte{'\r'}))
}
