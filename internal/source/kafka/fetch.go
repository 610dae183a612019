package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fetchWait is how long a broker may look for messages that should be there.
const fetchWait = 500 * time.Millisecond

// fetchRequest asks for up to so many bytes. A broker sends one batch even if that is larger.
func (t *topic) fetchRequest(wait time.Duration, bytes int, from ...kmsg.FetchRequestTopicPartition) *kmsg.FetchRequest {
	ask := kmsg.NewPtrFetchRequest()
	ask.MaxWaitMillis, ask.MinBytes, ask.MaxBytes = int32(wait.Milliseconds()), 1, int32(bytes)
	ask.IsolationLevel, ask.SessionEpoch = readCommitted, -1 // no session
	for i := range from {
		from[i].PartitionMaxBytes = int32(bytes)
	}
	ask.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: from}}
	return ask
}

// from names the epoch too, so that a new leader refuses until its log has been compared with what was read.
func (p partition) from(offset int64) kmsg.FetchRequestTopicPartition {
	one := kmsg.NewFetchRequestTopicPartition()
	one.Partition, one.CurrentLeaderEpoch, one.FetchOffset = p.number, p.epoch, offset
	return one
}

// fetched is a stretch of a partition.
type fetched struct {
	// messages has the markers of transactions too, but nothing that was aborted.
	messages []*kgo.Record
	next     int64
	// packed is how many of the broker's bytes were of use, if not all were.
	packed int
}

// fetch asks for so many bytes, and stops unpacking them once it has filled the room.
func (t *topic) fetch(ctx context.Context, p partition, offset int64, bytes, room int) (fetched, error) {
	raw, err := t.fetchRaw(ctx, p, offset, bytes)
	if err != nil {
		return fetched{}, t.explain(ctx, err)
	}
	if raw.ErrorCode == kerr.OffsetOutOfRange.Code && offset < raw.LogStartOffset {
		return fetched{}, t.gap(removed(p.number, offset, raw.LogStartOffset))
	}

	var packed int
	unpacker := &unpacker{Decompressor: t.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor), room: room}
	got, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Topic: t.name, Partition: p.number, Offset: offset, IsolationLevel: kgo.ReadCommitted(), KeepControlRecords: true,
	}, raw, unpacker, func(m kgo.FetchBatchMetrics) { packed += m.CompressedBytes })
	if got.Err != nil && (!unpacker.refused || next == offset) {
		return fetched{}, t.explain(ctx, fmt.Errorf("partition %d of %s, at offset %d: %w", p.number, t.name, offset, got.Err))
	}
	if !unpacker.refused {
		packed = 0
	}
	return fetched{messages: got.Records, next: next, packed: packed}, nil
}

func (t *topic) fetchRaw(ctx context.Context, p partition, offset int64, bytes int) (*kmsg.FetchResponseTopicPartition, error) {
	for {
		ask := t.fetchRequest(fetchWait, bytes, p.from(offset))
		answer, err := request[*kmsg.FetchResponse](ctx, t.client.Broker(int(p.leader)).RetriableRequest, ask)
		if err != nil {
			return nil, err
		} else if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
			return nil, err
		}
		if len(answer.Topics) == 1 && len(answer.Topics[0].Partitions) == 1 {
			if raw := &answer.Topics[0].Partitions[0]; len(raw.RecordBatches) > 0 || answer.ThrottleMillis == 0 {
				return raw, nil
			}
		}
		if answer.ThrottleMillis == 0 {
			return nil, fmt.Errorf("the broker sends nothing of partition %d of %s", p.number, t.name)
		}
		// Over its quota, a client gets an empty answer.
		if err := pause(ctx, time.Duration(answer.ThrottleMillis)*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// unpacker refuses further batches once it has filled its room, which leaves them to the next fetch.
type unpacker struct {
	kgo.Decompressor
	room    int
	refused bool
}

func (u *unpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.room <= 0 {
		u.refused = true
		return nil, errors.New("no room for another batch")
	}
	unpacked, err := u.Decompressor.Decompress(packed, codec)
	u.room -= len(unpacked)
	return unpacked, err
}
