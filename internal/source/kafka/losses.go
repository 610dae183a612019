package kafka

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/georefresh/georefresh/internal/source"
)

// passLosses moves each cursor that has lost its place to the first message which it may not have read.
func (t *topic) passLosses(ctx context.Context, at *position) (losses []string, err error) {
	for i, p := range t.partitions {
		c := &at.Partitions[i]
		if c.Next < p.start {
			losses = append(losses, removed(p.number, c.Next, p.start))
			*c = cursor{Next: p.start, Floor: c.Floor}
			continue
		}
		fork, err := t.fork(ctx, p, *c)
		if err != nil {
			return nil, t.explain(ctx, err)
		}
		switch {
		case fork < c.Next:
			losses = append(losses, truncated(p.number, fork, c.Next))
			*c = cursor{Next: fork, Floor: min(c.Floor, fork)}
		case p.end < c.Next: // nothing says how much of what is there is new
			losses = append(losses, truncated(p.number, p.end, c.Next))
			*c = cursor{Next: p.start}
		}
	}
	return losses, nil
}

// fork returns the offset up to which the partition still has what was read. An
// unclean election drops a log's end, and new messages then take the same offsets.
func (t *topic) fork(ctx context.Context, p partition, c cursor) (int64, error) {
	if c.Epoch == nil || *c.Epoch >= p.epoch {
		return c.Next, nil
	}
	ask, one := kmsg.NewPtrOffsetForLeaderEpochRequest(), kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	one.Partition, one.CurrentLeaderEpoch, one.LeaderEpoch = p.number, p.epoch, *c.Epoch
	ask.ReplicaID = -1
	ask.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: t.name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{one}}}
	answer, err := request[*kmsg.OffsetForLeaderEpochResponse](ctx, t.client.Broker(int(p.leader)).RetriableRequest, ask)
	if err != nil {
		return 0, err
	} else if len(answer.Topics) != 1 || len(answer.Topics[0].Partitions) != 1 {
		return 0, fmt.Errorf("the broker says nothing of the epochs of partition %d of %s", p.number, t.name)
	}
	epoch := answer.Topics[0].Partitions[0]
	if epoch.EndOffset < p.start { // the broker no longer knows that epoch
		epoch.EndOffset = c.Next
	}
	return min(epoch.EndOffset, c.Next), kerr.ErrorForCode(epoch.ErrorCode)
}

func removed(partition int32, next, start int64) string {
	return fmt.Sprintf("retention has removed %s of partition %d unread (offsets %d to %d)", messages(start-next), partition, next, start-1)
}

func truncated(partition int32, end, next int64) string {
	return fmt.Sprintf("partition %d was truncated, and has lost %s already read (offsets %d to %d)", partition, messages(next-end), end, next-1)
}

func messages(n int64) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}

func (t *topic) gap(losses ...string) error {
	const shown = 10
	if len(losses) > shown {
		losses = append(losses[:shown], fmt.Sprintf("%d more partitions have lost messages", len(losses)-shown))
	}
	return &source.GapError{Cause: fmt.Sprintf("in the topic %s, %s", t.name, strings.Join(losses, ", and "))}
}
