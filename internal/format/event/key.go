package event

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/geojson"
	"github.com/georefresh/georefresh/internal/record"
)

func (d *Decoder) tombstone(key []byte) Event {
	r := record.Record{Delete: true}
	if d.addKey(&r, key, d.keyStyle()); len(d.key) == 0 || !d.hasKey(r) {
		r.Problem, r.Raw = d.noKey(key), key[:min(len(key), record.MaxRaw)]
	}
	return Event{Kind: Tombstone, Records: []record.Record{r}}
}

// keyStyle is that of a key which comes with no value to tell by.
func (d *Decoder) keyStyle() style {
	if d.settings.Format == "" || d.settings.Format == config.EventsDebezium {
		return byConnect
	}
	return byHand
}

func (d *Decoder) noKey(key []byte) string {
	switch _, encoding := unframe(key); {
	case len(d.key) == 0:
		return "a delete needs the whole row, since rows are keyed by their content"
	case len(key) == 0:
		return fmt.Sprintf("the delete lacks %s, and its message has no key", strings.Join(d.key, " or "))
	case encoding != "":
		return "the key of the delete is binary, such as Avro or Protobuf, and not JSON or text"
	}
	return fmt.Sprintf("the delete lacks %s, and so does its message's key %.80q", strings.Join(d.key, " or "), key)
}

func (d *Decoder) hasKey(r record.Record) bool {
	return !slices.ContainsFunc(d.key, func(name string) bool { return lacks(r, name) })
}

func lacks(r record.Record, name string) bool {
	if i := fieldIndex(r, name); i >= 0 {
		return r.Fields[i].Null || r.Fields[i].Keep
	}
	return !strings.EqualFold(r.ID.Name, name)
}

// addKey takes the key's fields that a record lacks from its message's key.
func (d *Decoder) addKey(r *record.Record, key []byte, s style) {
	members, bare := d.readKey(key)
	for i, path := range d.keyPaths() {
		name := d.key[i]
		v := members.get(name)
		if v.Null {
			v, _ = members.at(path)
		}
		if members == nil && len(d.key) == 1 {
			v = bare
		}
		v.Name = name
		if f, err := d.field(v, s); err == nil && !f.Null && lacks(*r, name) {
			r.Fields = append(slices.DeleteFunc(r.Fields, func(f record.Field) bool { return strings.EqualFold(f.Name, name) }), f)
		}
	}
}

// keyPaths returns where in a row the key's fields are.
func (d *Decoder) keyPaths() []string {
	paths := make([]string, len(d.key))
	for i, name := range d.key {
		paths[i] = cmp.Or(d.settings.Kafka.Fields[name], name)
	}
	return paths
}

// readKey returns the members of a key that is an object, or else the one value that it is, or a null.
func (d *Decoder) readKey(key []byte) (members object, bare value) {
	none := value{Field: record.Field{Null: true}}
	key, _ = unframe(key)
	text := string(key)
	switch {
	case bytes.HasPrefix(key, []byte("{")):
		members, payload, err := d.unwrap(key)
		if err == nil {
			return members, none
		} else if payload.Name != "" && payload.Type != record.JSON {
			return nil, payload
		}
	case strings.HasPrefix(text, "Struct{") && strings.HasSuffix(text, "}"):
		return structKey(text[len("Struct{") : len(text)-1]), none
	case strings.HasPrefix(text, `"`):
		if f, err := geojson.Field("", key); err == nil {
			return nil, value{Field: f}
		}
	}
	if text == "" || text == "null" || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return nil, none
	}
	return nil, bareValue("", text)
}

// structKey reads what StringConverter makes of a key. It quotes nothing, so only a single field is certain.
func structKey(text string) object {
	name, rest, _ := strings.Cut(text, "=")
	if strings.Contains(rest, "=") {
		return object{}
	}
	return object{bareValue(name, rest)}
}

func bareValue(name, text string) value {
	f := record.Field{Name: name, Text: text, Type: record.Text}
	if record.NumberType(text) == record.Bigint {
		f.Type = record.Bigint
	}
	return value{Field: f}
}

// checkKey refuses to assume the key `id` where Debezium states another: rows would be merged, or never deleted.
func (d *Decoder) checkKey(key []byte) error {
	if len(d.settings.Key) > 0 || d.settings.KeyBy != "" {
		return nil
	}
	members, _ := d.readKey(key)
	var names []string
	for _, v := range members {
		if !strings.HasPrefix(v.Name, "__dbz__") {
			names = append(names, v.Name)
		}
	}
	if len(names) == 0 || len(names) == 1 && strings.EqualFold(names[0], d.keyPaths()[0]) {
		return nil
	}
	list := fmt.Sprintf("%.200s", strings.Join(names, ", "))
	return fault.Permanentf("set source.key to ["+list+"]", "the table's key is %s, and not the default, id", list)
}
