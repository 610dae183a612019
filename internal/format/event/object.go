package event

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/record"
)

// value is a piece of a message as JSON has it, with its schema if there is one.
type value struct {
	record.Field
	schema *schema
}

// object is the members of a JSON object, in order.
type object []value

func (v value) isObject() bool { return v.Type == record.JSON && v.Text[0] == '{' }
func (v value) isArray() bool  { return v.Type == record.JSON && v.Text[0] == '[' }

func (v value) isNumber() bool {
	return v.Type == record.Bigint || v.Type == record.Double || v.Type == record.Numeric
}

func (v value) isString() bool {
	return !v.Null && !v.isNumber() && v.Type != record.JSON && v.Type != record.Boolean
}

func parse(text []byte, s *schema) (object, error) {
	fields, err := geojson.Fields(make([]record.Field, 0, 8), text)
	return newObject(fields, s), err
}

func newObject(fields []record.Field, s *schema) object {
	o := make(object, len(fields))
	for i, f := range fields {
		o[i] = value{f, s.member(f.Name)}
	}
	return o
}

func (v value) members() (object, error) {
	if !v.isObject() {
		return nil, fmt.Errorf("%q is not an object", v.Name)
	}
	return parse([]byte(v.Text), v.schema)
}

func (v value) elements() ([]value, error) {
	var texts []jsontext.Value
	if !v.isArray() || json.Unmarshal([]byte(v.Text), &texts, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, fmt.Errorf("%q is not an array", v.Name)
	}
	elements := make([]value, len(texts))
	for i, text := range texts {
		f, err := geojson.Field(v.Name, text)
		if err != nil {
			return nil, err
		}
		elements[i] = value{f, v.schema.element()}
	}
	return elements, nil
}

// index finds a member in any letter case, or returns -1.
func (o object) index(name string) int {
	return slices.IndexFunc(o, func(v value) bool { return strings.EqualFold(v.Name, name) })
}

func (o object) has(name string) bool { return o.index(name) >= 0 }

// get returns a null for a member that is not there.
func (o object) get(name string) value {
	if i := o.index(name); i >= 0 {
		return o[i]
	}
	return value{Field: record.Field{Name: name, Null: true}}
}

// only reports whether there are members, and all have one of these names.
func (o object) only(names ...string) bool {
	return len(o) > 0 && !slices.ContainsFunc(o, func(v value) bool { return !slices.Contains(names, v.Name) })
}

// at follows a dotted path, in which a number picks an array's element. All below a null is null.
func (o object) at(path string) (v value, found bool) {
	if o.has(path) { // a name may have dots itself
		return o.get(path), true
	}
	name, rest, nested := strings.Cut(path, ".")
	if v = o.get(name); !nested || v.Null {
		return v, o.has(name)
	}
	inner, _ := v.members()
	if v.isArray() {
		inner, _ = v.elements()
		for i := range inner {
			inner[i].Name = strconv.Itoa(i)
		}
	}
	return inner.at(rest)
}
