package kafka

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// position is the JSON of an [inbox.Position].
type position struct {
	Topic string `json:"topic"`
	ID    string `json:"id,omitempty"`
	// Reading is a hash of the settings under which the messages were read.
	Reading    string   `json:"reading"`
	Partitions []cursor `json:"partitions"` // by number

	// Geometry is the field that has turned out to hold the geometry.
	Geometry string `json:"geometry,omitempty"`
	// Readable is set once a message was JSON. Binary counts those since that were Avro or Protobuf.
	Readable bool `json:"readable,omitempty"`
	Binary   int  `json:"binary,omitempty"`
}

// cursor is the place in one partition.
type cursor struct {
	Next int64 `json:"next"`
	// Epoch is the leader's epoch in the message before Next, where that is known.
	Epoch *int32 `json:"epoch,omitempty"`
	// Floor is where `start: latest` began. Reading again goes no further back.
	Floor int64 `json:"floor,omitempty"`
	// Deleted is a hash of the last message's key, if that message was a delete.
	Deleted string `json:"deleted,omitempty"`
}

func (c *cursor) pass(m *kgo.Record) {
	c.Next, c.Epoch = m.Offset+1, nil
	if m.LeaderEpoch >= 0 {
		c.Epoch = new(m.LeaderEpoch)
	}
}

func (p *position) encode() inbox.Position {
	text, _ := json.Marshal(p) // it has nothing that could fail
	return text
}

func hash(text []byte) string { return fmt.Sprintf("%016x", xxh3.Hash(text)) }

// reading identifies the settings that shape the records.
func reading(s config.Source) string {
	s.Where = "" // the inbox applies it to what it has kept
	text, _ := json.Marshal(s)
	return hash(text)
}

// resume returns where to go on from. Its partitions are the topic's.
func (t *topic) resume(ctx context.Context, stored inbox.Position, s config.Source, skipLost bool) (*position, error) {
	var at position
	if stored != nil {
		if err := json.Unmarshal(stored, &at); err != nil {
			return nil, fault.Permanentf("run `georefresh remove`, and refresh again", "the position in %s cannot be read: %w", t.name, err)
		}
	}
	fresh := &position{Topic: t.name, Reading: reading(s), Partitions: make([]cursor, len(t.partitions))}
	if t.id != [16]byte{} {
		fresh.ID = hex.EncodeToString(t.id[:])
	}
	for i, p := range t.partitions {
		fresh.Partitions[i].Next = p.start
		if at.Topic != t.name && s.Kafka.Start == config.StartLatest {
			fresh.Partitions[i] = cursor{Next: p.end, Floor: p.end}
		}
	}
	if at.Topic != t.name {
		return fresh, nil
	}

	if at.ID != "" && fresh.ID != "" && at.ID != fresh.ID || len(at.Partitions) > len(t.partitions) {
		if skipLost {
			return fresh, nil
		}
		return nil, &source.GapError{Cause: fmt.Sprintf(
			"the topic %s was deleted and created again, or these are other brokers, so any message that was not yet read is lost", t.name)}
	}
	// A partition that was added has all its messages still to be read.
	at.ID, at.Partitions = fresh.ID, append(at.Partitions, make([]cursor, len(t.partitions)-len(at.Partitions))...)
	if losses, err := t.passLosses(ctx, &at); err != nil {
		return nil, err
	} else if len(losses) > 0 && !skipLost {
		return nil, t.gap(losses...)
	}

	if at.Reading == fresh.Reading {
		return &at, nil
	}
	for i, c := range at.Partitions {
		if s.Kafka.Start == config.StartLatest {
			fresh.Partitions[i] = cursor{Next: max(c.Floor, t.partitions[i].start), Floor: c.Floor}
		}
	}
	return fresh, nil
}
