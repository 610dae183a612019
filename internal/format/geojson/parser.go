package geojson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/georefresh/georefresh/internal/record"
)

var (
	errTooLarge = fmt.Errorf("it is larger than the limit of %d MB", record.MaxBytes>>20)
	errTooDeep  = fmt.Errorf("it nests deeper than the limit of %d levels", record.MaxDepth)
)

// parser reads JSON texts that are in memory, and keeps its buffers from one to the next.
type parser struct {
	json   jsontext.Decoder
	source bytes.Buffer
	data   []byte
	wkb    wkb
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func newParser() *parser   { return parsers.Get().(*parser) }
func (p *parser) release() { parsers.Put(p) }

// A repeated name or a bad byte is a fault of one field, and must not hide the key.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// parse has read consume data. It calls read a second time if the text needs mending.
func (p *parser) parse(data []byte, read func() error) error {
	if len(data) > record.MaxBytes {
		return errTooLarge
	}
	err := p.parseStrictly(data, read)
	if err == nil {
		return nil
	}
	if mended := mend(data); !bytes.Equal(mended, data) {
		err = p.parseStrictly(mended, read)
	}
	syntax, is := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err != nil && tooDeep(data):
		return errTooDeep
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is not valid JSON: it ends too soon")
	case is:
		return fmt.Errorf("it is not valid JSON: %w, at its byte %d", syntax.Err, syntax.ByteOffset+1)
	}
	return err
}

func (p *parser) parseStrictly(data []byte, read func() error) error {
	p.data, p.source = data, *bytes.NewBuffer(data[:len(data):len(data)]) // which the decoder reads in place
	p.json.Reset(&p.source, lenient...)
	if err := read(); err != nil {
		return err
	}
	if rest := bytes.TrimSpace(data[p.json.InputOffset():]); len(rest) > 0 {
		return fmt.Errorf("it is not valid JSON: %s follows its end", brief(rest))
	}
	return nil
}

// value returns the next value, as a part of the data that outlasts the next read.
func (p *parser) value() ([]byte, error) {
	value, err := p.json.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(p.json.InputOffset())
	return p.data[end-len(value) : end], nil
}

// members reads an object. Each call of each must read one value.
func (p *parser) members(each func(name []byte) error) error {
	if p.json.PeekKind() != '{' {
		value, err := p.value()
		if err != nil {
			return err
		}
		return fmt.Errorf("it is %s, and no JSON object", brief(value))
	}
	if _, err := p.json.ReadToken(); err != nil {
		return err
	}
	for p.json.PeekKind() != '}' {
		quoted, err := p.value()
		if err != nil {
			return err
		}
		name := quoted[1 : len(quoted)-1]
		if bytes.IndexByte(name, '\\') >= 0 {
			name, _ = jsontext.AppendUnquote(nil, quoted) // half a surrogate pair becomes U+FFFD
		}
		if err := each(name); err != nil {
			return err
		}
	}
	_, err := p.json.ReadToken()
	return err
}

// brief returns enough of a value for a message.
func brief(value []byte) string {
	const most = 40
	text := strings.Join(strings.Fields(string(value[:min(len(value), most)])), " ")
	if len(value) > most {
		text += "..."
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' {
			return '?'
		}
		return r
	}, text)
}
