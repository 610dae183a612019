package geojson

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// The text of coordinates is known to be JSON, so commas say nothing and every array ends.
// Each error here completes "the Polygon has ...".

func (w *wkb) shape(code uint32) error {
	w.header(code)
	switch code {
	case point:
		if w.peek() != '[' || !closes(w.text[1:]) {
			return w.position()
		}
		w.text = skipSpace(w.text[1:])[1:]
		for range w.dimensions { // WKB's empty point
			w.out = binary.LittleEndian.AppendUint64(w.out, 0x7FF8<<48)
		}
		return nil
	case lineString:
		n, err := w.list(w.position)
		if err == nil && n == 1 {
			return errors.New("a line of only one position")
		}
		return err
	case polygon:
		_, err := w.list(w.ring)
		return err
	}
	_, err := w.list(func() error { return w.shape(code - multiPoint + point) })
	return err
}

func (w *wkb) ring() error {
	first := len(w.out) + 4
	n, err := w.list(w.position)
	if err != nil {
		return err
	}
	const xy = 16
	if last := len(w.out) - 8*w.dimensions; n < 3 || n == 3 && bytes.Equal(w.out[first:first+xy], w.out[last:last+xy]) {
		return errors.New("a ring with fewer than three corners")
	}
	return nil
}

// list writes the number of an array's items, and each of them.
func (w *wkb) list(item func() error) (n uint32, err error) {
	if err := w.open(); err != nil {
		return 0, err
	}
	count := len(w.out)
	w.uint32(0)
	for ; w.peek() != ']'; n++ {
		if err := item(); err != nil {
			return 0, err
		}
	}
	w.text = w.text[1:]
	binary.LittleEndian.PutUint32(w.out[count:], n)
	return n, nil
}

func (w *wkb) open() error {
	if w.peek() != '[' {
		return fmt.Errorf("coordinates that are not nested deeply enough, at %s", brief(w.text))
	}
	w.text = w.text[1:]
	return nil
}

func (w *wkb) peek() byte {
	for w.text[0] <= ' ' || w.text[0] == ',' {
		w.text = w.text[1:]
	}
	return w.text[0]
}

func (w *wkb) position() error {
	if err := w.open(); err != nil {
		return err
	}
	var ordinates [4]float64
	n := 0
	for ; w.peek() != ']'; n++ {
		v, err := w.number()
		switch {
		case err != nil:
			return err
		case math.IsInf(v, 0):
			return errors.New("a coordinate that is infinite")
		case math.IsNaN(v) && n < 2:
			return errors.New("a coordinate that is NaN or null")
		case !math.IsNaN(v) && n < len(ordinates):
			ordinates[n], w.widest = v, max(w.widest, n+1)
		}
	}
	if w.text = w.text[1:]; n < 2 {
		return errors.New("a position with fewer than two numbers")
	}
	for _, v := range ordinates[:w.dimensions] {
		w.out = binary.LittleEndian.AppendUint64(w.out, math.Float64bits(v))
	}
	return nil
}

// number takes one in quotes too, and null as NaN.
func (w *wkb) number() (float64, error) {
	if v, n := shortDecimal(w.text); n > 0 {
		w.text = w.text[n:]
		return v, nil
	}
	n := bytes.IndexAny(w.text, ",] \t\r\n")
	switch w.text[0] {
	case '[':
		return 0, fmt.Errorf("coordinates that are nested too deeply, at %s", brief(w.text))
	case '"':
		n = stringLength(w.text)
	}
	token := w.text[:n]
	if w.text = w.text[n:]; token[0] == 'n' {
		return math.NaN(), nil
	}
	v, err := strconv.ParseFloat(string(bytes.Trim(token, `" `)), 64)
	if err != nil && !math.IsInf(v, 0) {
		return 0, fmt.Errorf("the coordinate %s, which is no number", brief(token))
	}
	return v, nil
}

// shortDecimal reads a number of at most 15 digits with no exponent, or returns the
// length 0. Such digits and their power of ten are exact as doubles, so one division rounds rightly.
func shortDecimal(text []byte) (v float64, length int) {
	var whole, digits int64
	scale, step := 1.0, 1.0
	for i, c := range text {
		switch {
		case '0' <= c && c <= '9' && digits < 15:
			whole, scale, digits = whole*10+int64(c-'0'), scale*step, digits+1
		case c == '-':
			scale = -1
		case c == '.':
			step = 10
		case c == ',' || c == ']' || c <= ' ':
			return float64(whole) / scale, i
		default:
			return 0, 0
		}
	}
	return 0, 0
}
