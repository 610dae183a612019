// Package event turns a topic's messages into records: Debezium's change events,
// flat events, GeoJSON features and plain JSON.
package event

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/spatial"
	"github.com/georefresh/georefresh/internal/record"
)

// Kind is what a message has turned out to be.
type Kind int

// The kinds of message.
const (
	// Change is JSON. Its records may be dead letters, and a heartbeat has none.
	Change Kind = iota
	// Tombstone is a key without a value. Its record is a delete.
	Tombstone
	// Truncate says that the table was emptied. It has no record.
	Truncate
	// Garbage is no JSON object. Its record is a dead letter.
	Garbage
	// Binary has the header of Avro or Protobuf. Its record is a dead letter, whose problem says so.
	Binary
)

// Event is what one message says. Its records have no place yet.
type Event struct {
	Kind    Kind
	Records []record.Record
}

// Decoder reads one topic's messages, one at a time.
type Decoder struct {
	// Geometry is the field that has turned out to hold the geometry. It should
	// outlast the decoder, since a null in that field would not show it again.
	Geometry string

	settings    config.Source
	known       record.Known
	srid        int
	key         []string
	mapped      []string // the columns of source.kafka.fields, in order
	placeholder placeholder
	schemas     map[string]*schema
	usual       usualColumns
	fields      []record.Field // used again for each message, which most likely has the same names
}

// NewDecoder returns a decoder. known may be nil.
func NewDecoder(s config.Source, known record.Known) *Decoder {
	d := &Decoder{
		settings: s, known: known, srid: spatial.SRID(s), key: s.Key,
		placeholder: newPlaceholder(s.Kafka.Placeholder), schemas: map[string]*schema{},
	}
	if known == nil {
		d.known = func(name string) record.Type { return record.Named(s.Columns[name]) }
	}
	if len(s.Key) == 0 && s.KeyBy == "" {
		d.key = []string{"id"}
	}
	for column := range s.Kafka.Fields {
		d.mapped = append(d.mapped, column)
	}
	slices.Sort(d.mapped)
	return d
}

// message is one that is being read.
type message struct {
	key []byte
	// envelope is the whole of the value, without any schema round it.
	envelope object
}

// Decode reads a message, whose value is nil if it is a tombstone. What is wrong
// with the message makes a dead letter. An error says that the settings do not fit the topic.
func (d *Decoder) Decode(key, text []byte) (Event, error) {
	if text == nil {
		return d.tombstone(key), nil
	}
	e, err := d.decode(key, text)
	if fault.IsPermanent(err) {
		return Event{}, err
	} else if err != nil {
		// It gets no key: under the message's, it would take the place of that row's last good version.
		e.Records = []record.Record{{Problem: err.Error()}}
	}
	for i := range e.Records {
		if r := &e.Records[i]; r.Problem != "" && r.Raw == nil {
			r.Raw = text[:min(len(text), record.MaxRaw)]
		}
	}
	return e, nil
}

func (d *Decoder) decode(key, text []byte) (Event, error) {
	text, encoding := unframe(text)
	if encoding != "" {
		return Event{Kind: Binary}, errors.New("the message is " + encoding)
	} else if len(bytes.TrimSpace(text)) == 0 {
		return Event{Kind: Garbage}, errors.New("the message is empty; a tombstone has a null value")
	}
	top, payload, err := d.unwrap(text)
	switch {
	case len(top) == 0 && payload.Null:
		return d.tombstone(key), nil
	case err != nil:
		return Event{Kind: Garbage}, fmt.Errorf("the message cannot be read: %w", err)
	}

	m := message{key: key, envelope: top}
	switch format := d.settings.Format; {
	case format == config.EventsJSON:
		return change(d.plain(m, top, byHand)), nil
	case format == config.EventsGeoJSON:
		return d.features(m, payload, top)
	case format == config.EventsFlat, format == "" && top.has("op") && top.has("data") && !isEnvelope(top):
		return d.flat(m)
	case isEnvelope(top):
		return d.debezium(m)
	case isNotice(top):
		return Event{}, nil
	case format == config.EventsDebezium, isUnwrapped(top), payload.schema != nil && !isGeoJSON(top):
		return d.unwrapped(m)
	case isGeoJSON(top):
		return d.features(m, payload, top)
	}
	return change(d.plain(m, top, byHand)), nil
}

func change(records ...record.Record) Event { return Event{Records: records} }

// unframe takes a schema registry's header off JSON, and names any other encoding that has a header.
func unframe(text []byte) (rest []byte, encoding string) {
	const header = 5 // a zero, and the schema's ID
	switch {
	case bytes.HasPrefix(text, []byte("Obj\x01")):
		return nil, "an Avro container file"
	case bytes.HasPrefix(text, []byte{0xC3, 0x01}) && len(text) >= 10:
		return nil, "Avro in its single-object encoding"
	case len(text) <= header || text[0] != 0:
		return bytes.TrimPrefix(text, []byte("\uFEFF")), ""
	case text[header] == '{' && bytes.HasSuffix(bytes.TrimSpace(text), []byte("}")):
		return text[header:], ""
	}
	return nil, "Avro or Protobuf in Confluent's wire format"
}
