package event

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/record"
)

// schema is Kafka Connect's description of a value. Its methods take nil for none.
type schema struct {
	Type       string         `json:"type"`
	Name       string         `json:"name"`
	Field      string         `json:"field"`
	Fields     []schema       `json:"fields"`
	Items      *schema        `json:"items"`
	Parameters map[string]any `json:"parameters"`
}

func (s *schema) member(name string) *schema {
	if s == nil {
		return nil
	}
	if i := slices.IndexFunc(s.Fields, func(f schema) bool { return f.Field == name }); i >= 0 {
		return &s.Fields[i]
	}
	return nil
}

func (s *schema) element() *schema {
	if s == nil {
		return nil
	}
	return s.Items
}

func (s *schema) name() string {
	if s == nil {
		return ""
	}
	return s.Name
}

// unwrap parses a key or a value, and takes away the {schema, payload} that
// JsonConverter puts round it. A payload that is no object comes with an error.
func (d *Decoder) unwrap(text []byte) (members object, payload value, err error) {
	d.fields, err = geojson.Fields(d.fields[:0], text)
	members = newObject(d.fields, nil)
	described := members.get("schema")
	wrapped := members.only("schema", "payload") && members.has("payload") && (described.Null || described.isObject())
	if err != nil || !wrapped {
		return members, value{Field: record.Field{Type: record.JSON, Text: string(text)}}, err
	}
	payload = members.get("payload")
	if !described.Null {
		if payload.schema, err = d.schemaOf(described.Text); err != nil {
			return nil, value{}, err
		}
	}
	members, err = payload.members()
	return members, payload, err
}

// schemaOf remembers a few, since every message repeats its own.
func (d *Decoder) schemaOf(text string) (*schema, error) {
	const remembered = 8
	if s, has := d.schemas[text]; has {
		return s, nil
	}
	s := new(schema)
	if err := json.Unmarshal([]byte(text), s); err != nil {
		return nil, fmt.Errorf("its schema is not one of Kafka Connect's: %w", err)
	}
	if len(d.schemas) == remembered {
		clear(d.schemas)
	}
	d.schemas[text] = s
	return s, nil
}
