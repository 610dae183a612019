package geojson

import (
	"bytes"

	"github.com/georefresh/georefresh/internal/record"
)

// infinity stands for the token Infinity. No type holds it as a number.
const infinity = "1e999999"

// mend makes JSON of what people and programs write in its place: a byte order
// mark, a comma before a closing bracket, and Python's NaN and Infinity. NaN
// becomes null, since that is what pandas means by it.
func mend(data []byte) []byte {
	data = bytes.TrimPrefix(data, bom)
	mended := make([]byte, 0, len(data))
	for len(data) > 0 {
		n := 1
		switch {
		case data[0] == '"':
			n = stringLength(data)
			mended = append(mended, data[:n]...)
		case bytes.HasPrefix(data, []byte("NaN")):
			n, mended = len("NaN"), append(mended, "null"...)
		case bytes.HasPrefix(data, []byte("Infinity")):
			n, mended = len("Infinity"), append(mended, infinity...)
		case data[0] == ',' && closes(data[1:]):
			mended = append(mended, ' ')
		default:
			mended = append(mended, data[0])
		}
		data = data[n:]
	}
	return mended
}

var bom = []byte("\uFEFF")

func closes(data []byte) bool {
	data = skipSpace(data)
	return len(data) > 0 && (data[0] == '}' || data[0] == ']')
}

func skipSpace(data []byte) []byte {
	for len(data) > 0 && (data[0] == ' ' || data[0] == '\n' || data[0] == '\r' || data[0] == '\t') {
		data = data[1:]
	}
	return data
}

// stringLength measures the string that data begins with, or all of data if that has no end.
func stringLength(data []byte) int {
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

func tooDeep(data []byte) bool {
	depth := 0
	for i := 0; i < len(data) && depth <= record.MaxDepth; i++ {
		switch data[i] {
		case '"':
			i += stringLength(data[i:]) - 1
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
	}
	return depth > record.MaxDepth
}
