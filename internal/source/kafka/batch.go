package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format/event"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// maxBinary is how many messages of Avro or Protobuf in a row are no longer strays.
const maxBinary = 10

// batch gathers messages into deliveries.
type batch struct {
	limit    config.Batch
	settings config.Kafka
	decoder  *event.Decoder
	courier  *courier

	at     *position
	stored inbox.Position // the last one delivered
	places []string       // by partition

	records         []record.Record
	messages, bytes int
	// binary is the first of the pending dead letters that is Avro or Protobuf.
	binary *record.Record
}

func newBatch(p *config.Pipeline, ask inbox.Ask, at *position, deliver func(inbox.Delivery) error) *batch {
	c := &courier{deliver: deliver, ask: ask.Known, types: map[string]record.Type{}}
	if ask.Known != nil {
		ask.Known = c.known
	}
	b := &batch{
		limit: p.Batch, settings: p.Source.Kafka, decoder: event.NewDecoder(p.Source, ask.Known),
		courier: c, at: at, stored: ask.At,
	}
	b.decoder.Geometry = at.Geometry
	for i := range at.Partitions {
		b.places = append(b.places, fmt.Sprintf("%s partition %d", at.Topic, i))
	}
	return b
}

// add takes the next message. Until it returns, the position is the one before that message.
func (b *batch) add(m *kgo.Record) error {
	size := len(m.Key) + len(m.Value)
	if b.messages > 0 && (max(b.messages, len(b.records)) >= b.limit.Rows || b.bytes+size > int(b.limit.Bytes)) {
		full := len(b.records)
		if err := b.flush(); err != nil {
			return err
		}
		b.records = make([]record.Record, 0, full)
	}
	e, err := b.decoder.Decode(m.Key, m.Value)
	if err != nil {
		return err
	}
	place := record.Place{Source: b.places[m.Partition], Unit: "offset", Number: m.Offset}
	for i := range e.Records {
		e.Records[i].Place = place
	}

	c, deleted := &b.at.Partitions[m.Partition], ""
	switch e.Kind {
	case event.Truncate:
		if err := b.truncate(m, place); err != nil {
			return err
		}
	case event.Tombstone:
		// One that follows its delete is only there for compaction. It has no version, so
		// it would remove a newer row where the delete itself is ignored as an old one.
		if c.Deleted == hash(m.Key) {
			e.Records = nil
		}
	case event.Binary:
		if err := b.countBinary(e.Records[0]); err != nil {
			return err
		}
	case event.Change:
		b.at.Readable, b.at.Binary = true, 0
		if len(e.Records) == 1 && e.Records[0].Delete && e.Records[0].Problem == "" && len(m.Key) > 0 {
			deleted = hash(m.Key)
		}
	}
	c.Deleted = deleted
	b.records = append(b.records, e.Records...)
	b.messages, b.bytes = b.messages+1, b.bytes+size
	return nil
}

// flush delivers what is pending, if the position has moved at all.
func (b *batch) flush() error {
	if b.binary != nil && !b.at.Readable {
		return unsupported(*b.binary, "no message before it is JSON")
	}
	if b.at.Geometry = b.decoder.Geometry; !moved(b.stored, b.at) {
		return nil
	}
	return b.send(false)
}

func (b *batch) send(snapshot bool) error {
	records, bytes := b.records, b.bytes
	b.stored, b.records, b.messages, b.bytes, b.binary = b.at.encode(), nil, 0, 0, nil
	return b.courier.send(bytes, inbox.Delivery{
		Name: "the topic " + b.at.Topic, Snapshot: snapshot, Next: b.stored,
		Records: func(each func(record.Record) error) error {
			for _, r := range records {
				if err := each(r); err != nil {
					return err
				}
			}
			return nil
		},
	})
}

// truncate delivers an empty layer, in a delivery of its own.
func (b *batch) truncate(m *kgo.Record, place record.Place) error {
	if b.at.Readable = true; b.settings.OnTruncate == config.TruncateIgnore {
		return nil
	} else if err := b.flush(); err != nil {
		return err
	}
	if n := len(b.at.Partitions); n > 1 && b.settings.OnTruncate != config.TruncateApply {
		return fault.Permanentf(
			"set source.kafka.on_truncate to apply, which goes by the messages' times, or to ignore, which keeps the rows",
			"%s truncates the table, and nothing says for certain which messages of the topic's %d partitions came before it", place, n)
	}
	b.at.Partitions[m.Partition].pass(m)
	return b.send(true)
}

func (b *batch) countBinary(letter record.Record) error {
	if b.settings.OnBinary == config.BinaryQuarantine {
		return nil
	}
	if b.binary == nil {
		b.binary = &letter
	}
	if b.at.Binary+1 < maxBinary {
		b.at.Binary++
		return nil
	} else if err := b.flush(); err != nil {
		return err
	}
	return unsupported(letter, fmt.Sprintf("so are the %d before it", maxBinary-1))
}

func unsupported(letter record.Record, evidence string) error {
	return fault.Permanentf(
		"have the producer write JSON, as Kafka Connect's JsonConverter does, or set source.kafka.on_binary to quarantine if these are strays",
		"%s: %s, which is not supported, and %s", letter.Place, letter.Problem, evidence)
}
