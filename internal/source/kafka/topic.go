package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/georefresh/georefresh/internal/fault"
)

// The protocol's own numbers.
const (
	latestOffset   = -1
	earliestOffset = -2
	readCommitted  = 1
)

// topic is how a topic stood when it was looked at.
type topic struct {
	*cluster
	name       string
	id         [16]byte    // zero before Kafka 2.8
	partitions []partition // by number
}

type partition struct {
	number, leader, epoch int32
	// start is the earliest offset, and end the last stable one: no transaction below it is open.
	start, end int64
}

func (c *cluster) look(ctx context.Context) (*topic, error) {
	t := &topic{cluster: c, name: c.settings.Topic}
	err := t.describe(ctx)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		// A broker that has just started may not have heard of it yet.
		if err = pause(ctx, 500*time.Millisecond); err == nil {
			err = t.describe(ctx)
		}
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, fault.Permanentf("create it, or correct source.kafka.topic", "the topic %s does not exist", t.name)
	}
	if err == nil {
		err = t.list(ctx, earliestOffset, func(p *partition, offset int64) { p.start = offset })
	}
	if err == nil {
		err = t.list(ctx, latestOffset, func(p *partition, offset int64) { p.end = offset })
	}
	return t, c.explain(ctx, err)
}

func (t *topic) describe(ctx context.Context) error {
	ask := kmsg.NewPtrMetadataRequest()
	ask.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	answer, err := request[*kmsg.MetadataResponse](ctx, t.client.Request, ask)
	if err != nil {
		return err
	} else if len(answer.Topics) != 1 {
		return fmt.Errorf("asked about one topic, the broker describes %d", len(answer.Topics))
	}
	described := answer.Topics[0]
	if err := kerr.ErrorForCode(described.ErrorCode); err != nil {
		return err
	}
	t.id = described.TopicID
	slices.SortFunc(described.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	for i, p := range described.Partitions {
		if int(p.Partition) != i || p.Leader < 0 {
			return fmt.Errorf("partition %d of %s has no leader", i, t.name)
		}
		t.partitions = append(t.partitions, partition{number: p.Partition, leader: p.Leader, epoch: p.LeaderEpoch})
	}
	if len(t.partitions) == 0 {
		return fmt.Errorf("%s has no partition yet", t.name)
	}
	return nil
}

// list asks each leader for one kind of offset.
func (t *topic) list(ctx context.Context, which int64, set func(*partition, int64)) error {
	for leader, led := range t.byLeader() {
		ask := kmsg.NewPtrListOffsetsRequest()
		ask.IsolationLevel = readCommitted
		ask.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.name}}
		for _, p := range led {
			one := kmsg.NewListOffsetsRequestTopicPartition()
			one.Partition, one.CurrentLeaderEpoch, one.Timestamp = p.number, p.epoch, which
			ask.Topics[0].Partitions = append(ask.Topics[0].Partitions, one)
		}
		answer, err := request[*kmsg.ListOffsetsResponse](ctx, t.client.Broker(int(leader)).RetriableRequest, ask)
		if err != nil {
			return err
		}
		for _, p := range led {
			i := -1
			if len(answer.Topics) == 1 {
				i = slices.IndexFunc(answer.Topics[0].Partitions, func(l kmsg.ListOffsetsResponseTopicPartition) bool { return l.Partition == p.number })
			}
			if i < 0 {
				return fmt.Errorf("the broker gives no offset for partition %d of %s", p.number, t.name)
			}
			listed := answer.Topics[0].Partitions[i]
			if err := kerr.ErrorForCode(listed.ErrorCode); err != nil {
				return fmt.Errorf("partition %d of %s: %w", p.number, t.name, err)
			}
			set(&t.partitions[p.number], listed.Offset)
		}
	}
	return nil
}

func (t *topic) byLeader() map[int32][]partition {
	led := map[int32][]partition{}
	for _, p := range t.partitions {
		led[p.leader] = append(led[p.leader], p)
	}
	return led
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
