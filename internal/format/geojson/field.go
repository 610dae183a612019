package geojson

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/georefresh/georefresh/internal/record"
)

// Field returns one JSON value as a field. A number keeps its text, and an object or an array stays JSON.
func Field(name string, value []byte) (f record.Field, err error) {
	p := newParser()
	defer p.release()
	var checked []byte
	if err := p.parse(value, func() (err error) { checked, err = p.value(); return err }); err != nil {
		return f, fmt.Errorf("the value of %q: %w", name, err)
	}
	return field(name, checked)
}

// Fields appends the members of a JSON object to fields. With an error it
// returns those that could be read.
func Fields(fields []record.Field, object []byte) ([]record.Field, error) {
	p := newParser()
	defer p.release()
	var problem error
	given := len(fields)
	err := p.parse(object, func() error {
		fields, problem = fields[:given], nil
		return p.fields(&fields, func(err error) { problem = cmp.Or(problem, err) })
	})
	return fields, cmp.Or(err, problem)
}

var errTooWide = fmt.Errorf("it has more properties than the limit of %d", record.MaxColumns)

// fields reads an object. A fault of one member goes to note, and the others are still read.
func (p *parser) fields(into *[]record.Field, note func(error)) error {
	return p.members(func(name []byte) error {
		value, err := p.value()
		if err != nil {
			return err
		}
		n := len(*into)
		if n >= record.MaxColumns {
			note(errTooWide)
			return nil
		}
		// A slice that is used again most likely has this name in this place.
		var kept string
		if n < cap(*into) {
			kept = (*into)[:n+1][n].Name
		}
		if kept != string(name) {
			kept = string(name)
		}
		if f, err := field(kept, value); err != nil {
			note(err)
		} else {
			*into = append(*into, f)
		}
		return nil
	})
}

// field takes a value that is known to be JSON.
func field(name string, value []byte) (f record.Field, err error) {
	f.Name = name
	switch value[0] {
	case 'n':
		f.Null = true
	case 't', 'f':
		f.Text, f.Type = string(value), record.Boolean
	case '"':
		f.Text, err = unquote(value)
		f.Type = record.StringType(f.Text)
	case '{', '[':
		f.Type = record.JSON
		f.Text, err = compact(value)
	default:
		f.Text = string(value)
		if f.Type = record.NumberType(f.Text); strings.TrimPrefix(f.Text, "-") == infinity {
			f.Text, f.Type = strings.Replace(f.Text, infinity, "Infinity", 1), record.Double
		} else if f.Type == "" {
			err = fmt.Errorf("no type holds the number %s", brief(value))
		}
	}
	if err != nil {
		return record.Field{}, fmt.Errorf("the value of %.80q: %w", name, err)
	}
	return f, nil
}

func unquote(quoted []byte) (string, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1]), nil
	}
	text, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		return "", fmt.Errorf("%s is not valid Unicode", brief(quoted))
	}
	return string(text), nil
}

// compact gives a value the same text however its file is indented.
func compact(value []byte) (string, error) {
	if tooDeep(value) {
		return "", errTooDeep
	}
	compacted := jsontext.Value(bytes.Clone(value))
	err := compacted.Compact()
	return string(compacted), err
}
