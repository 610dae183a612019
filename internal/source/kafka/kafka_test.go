package kafka_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
	"github.com/georefresh/georefresh/internal/source/kafka"
	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
)

// reader stands for an inbox: it keeps the position.
type reader struct {
	*kafkatest.Cluster
	*kafka.Origin
	t        *testing.T
	pipeline *config.Pipeline
	ask      inbox.Ask
	// taken is called after each delivery.
	taken func()
}

func newReader(t *testing.T, partitions int32, options ...kfake.Opt) *reader {
	t.Parallel()
	r := &reader{Cluster: kafkatest.New(t, partitions, options...), t: t, taken: func() {}}
	r.pipeline = &config.Pipeline{Name: "p", Batch: config.Batch{Rows: 10_000, Bytes: 64e6}}
	r.pipeline.Source.Kafka = config.Kafka{Brokers: r.ListenAddrs(), Topic: kafkatest.Topic}
	clients := new(source.Clients)
	t.Cleanup(clients.Close)
	r.Origin = kafka.New(source.Env{Pipeline: r.pipeline, Clients: clients})
	return r
}

// try returns the deliveries as their ids, with - for a delete and ! for a dead letter, and a | between two.
func (r *reader) try() (string, error) {
	var deliveries []string
	err := r.Deliver(r.t.Context(), r.ask, func(d inbox.Delivery) error {
		var words []string
		if d.Snapshot {
			words = append(words, "snapshot")
		}
		err := d.Records(func(record record.Record) error {
			switch {
			case record.Problem != "":
				words = append(words, "!")
			case record.Delete:
				words = append(words, "-"+record.Fields[0].Text)
			default:
				words = append(words, record.Fields[0].Text)
			}
			return nil
		})
		deliveries, r.ask.At = append(deliveries, strings.Join(words, " ")), d.Next
		r.taken()
		return err
	})
	return strings.Join(deliveries, " | "), err
}

func (r *reader) reads(want string) {
	r.t.Helper()
	got, err := r.try()
	require.NoError(r.t, err)
	require.Equal(r.t, want, got)
}

func (r *reader) stops(want string) {
	r.t.Helper()
	_, err := r.try()
	require.ErrorContains(r.t, err, want)
	require.True(r.t, fault.IsPermanent(err), "%v should be permanent", err)
}

// loses requires a gap, and what there is to read on an operator's word.
func (r *reader) loses(cause, then string) {
	r.t.Helper()
	_, err := r.try()
	require.NotNil(r.t, source.AsGap(err), "%v should be a gap", err)
	require.ErrorContains(r.t, err, cause)
	require.NoError(r.t, r.Await(r.t.Context(), r.ask.At))
	r.ask.SkipLost = true
	r.reads(then)
	r.ask.SkipLost = false
	r.reads("")
}

func (r *reader) lag() source.Lag {
	r.t.Helper()
	lag, err := r.Lag(r.t.Context(), r.ask.At)
	require.NoError(r.t, err)
	return lag
}

var anHourAgo = time.Now().Add(-time.Hour)

// points returns messages whose times rise with their ids.
func points(partition int32, ids ...int) (messages []*kgo.Record) {
	for _, id := range ids {
		m := kafkatest.Message(partition, fmt.Sprint(id), fmt.Sprintf(`{"id":%d,"lon":1,"lat":2}`, id))
		m.Timestamp = anHourAgo.Add(time.Duration(id) * time.Millisecond)
		messages = append(messages, m)
	}
	return messages
}

func TestPartitionsAreMergedIntoBoundedDeliveries(t *testing.T) {
	r := newReader(t, 3, kfake.NumBrokers(2))
	r.Produce(slices.Concat(points(0, 2, 5), points(1, 1, 6, 7), points(2, 3, 4))...)
	lag := r.lag()
	assert.EqualValues(t, 7, lag.Changes)
	assert.Greater(t, lag.Age, 59*time.Minute)

	r.pipeline.Batch.Rows = 3
	r.taken = sync.OnceFunc(func() { r.Produce(points(1, 8, 9)...) }) // too late for this call
	r.reads("1 2 3 | 4 5 6 | 7")
	r.pipeline.Batch.Bytes = 30
	r.reads("8 | 9")
	r.reads("")
	assert.Zero(t, r.lag())

	_, err := kadm.NewClient(r.Client()).CreatePartitions(t.Context(), 1, kafkatest.Topic)
	require.NoError(t, err)
	r.Forget()
	r.Produce(points(3, 10)...)
	r.ShufflePartitionLeaders()
	r.reads("10")
}

func TestOnlyCommittedMessagesAreRead(t *testing.T) {
	r := newReader(t, 1)
	producer := r.Client(kgo.TransactionalID("writer"))
	write := func(ids ...int) {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), points(0, ids...)...).FirstErr())
	}
	end := func(how kgo.TransactionEndTry) { require.NoError(t, producer.EndTransaction(t.Context(), how)) }

	write(1)
	end(kgo.TryAbort)
	write(2)
	end(kgo.TryCommit)
	write(3)
	r.Produce(points(0, 4)...)
	r.reads("2")
	end(kgo.TryCommit)
	write(5)
	end(kgo.TryAbort)
	r.reads("3 4")
	assert.Zero(t, r.lag())
}

func TestPackedBatchesAreUnpackedAFewAtATime(t *testing.T) {
	r := newReader(t, 32) // so that each has little room
	producer := r.Client(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	want := ""
	for id := range 40 {
		m := points(int32(max(0, id-8)), id)[0]
		m.Value = append(m.Value, strings.Repeat(" ", 200_000)...)
		require.NoError(t, producer.ProduceSync(t.Context(), m).FirstErr())
		want += fmt.Sprint(" ", id)
	}
	fetches := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Partitions: []int32{0}, Observe: true, Count: -1})
	r.reads(want[1:])
	assert.GreaterOrEqual(t, fetches.Hits(), 3)
}

func TestACompactedTopic(t *testing.T) {
	r := newReader(t, 1)
	require.NoError(t, r.DeleteTopic(kafkatest.Topic))
	require.NoError(t, r.CreateTopic(kafkatest.Topic, 1, map[string]string{"cleanup.policy": "compact"}))
	for _, id := range []int{1, 2, 1, 2, 3} {
		r.Produce(points(0, id)...)
	}
	r.Compact()
	r.reads("1 2 3")

	// An older broker may have nothing at all to send for the offsets at a log's end.
	r.Produce(points(0, 4)...)
	r.ControlKey(kmsg.Fetch.Int16(), func(ask kmsg.Request) (kmsg.Response, error, bool) {
		answer := ask.ResponseKind().(*kmsg.FetchResponse)
		answer.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{}}}}
		return answer, nil, true
	})
	r.reads("")
	r.reads("4")
}

func TestLostMessagesAreAGap(t *testing.T) {
	r := newReader(t, 2)
	r.Produce(points(1, 1, 2)...)
	require.NoError(t, r.DeleteRecords(kafkatest.Topic, 1, 1))
	r.reads("2")

	r.Produce(points(1, 3, 4, 5)...)
	require.NoError(t, r.DeleteRecords(kafkatest.Topic, 1, 4))
	r.loses("retention has removed 2 messages of partition 1 unread (offsets 2 to 3)", "5")

	// A new leader lacks the last message that was read, and has others in its place.
	r.Produce(points(1, 6)...)
	r.reads("6")
	r.ShufflePartitionLeaders()
	r.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(ask kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		if ask.(*kmsg.OffsetForLeaderEpochRequest).Topics[0].Partitions[0].Partition != 1 {
			return nil, nil, false
		}
		answer := ask.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		answer.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: kafkatest.Topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{Partition: 1, EndOffset: 5}}}}
		return answer, nil, true
	})
	r.Produce(points(1, 7)...)
	r.loses("partition 1 was truncated, and has lost 1 message already read (offsets 5 to 5)", "6 7")

	require.NoError(t, r.DeleteTopic(kafkatest.Topic))
	r.stops("the topic things does not exist")
	require.NoError(t, r.CreateTopic(kafkatest.Topic, 2, nil))
	r.Forget()
	r.Produce(points(1, 1, 2, 3, 4, 5, 6, 7, 8)...)
	r.loses("deleted and created again", "1 2 3 4 5 6 7 8")
}

func TestABrokerWithoutTopicIDs(t *testing.T) {
	r := newReader(t, 1, kfake.MaxVersions(kversion.V2_4_0()))
	r.Produce(points(0, 1, 2, 3)...)
	r.reads("1 2 3")
	require.NoError(t, r.DeleteTopic(kafkatest.Topic))
	require.NoError(t, r.CreateTopic(kafkatest.Topic, 1, nil))
	r.Forget()
	r.Produce(points(0, 4)...)
	r.loses("has lost 2 messages", "4")
}

func TestEditedSettingsReadTheTopicAgain(t *testing.T) {
	r := newReader(t, 1)
	s := &r.pipeline.Source
	s.Kafka.Start = config.StartLatest
	r.Produce(points(0, 1)...)
	r.reads("")
	r.Produce(points(0, 2)...)
	r.reads("2")

	s.Where, s.Kafka.OnTruncate = "id > 0", config.TruncateApply
	r.reads("")
	s.Columns = map[string]string{"id": "text"}
	require.NoError(t, r.Await(t.Context(), r.ask.At))
	r.reads("2")
	s.Kafka.Start = ""
	r.reads("1 2")
}

func TestAwaitWakesOnAnyLeadersMessage(t *testing.T) {
	r := newReader(t, 2, kfake.NumBrokers(2))
	for partition := range int32(2) {
		require.NoError(t, r.MoveTopicPartition(kafkatest.Topic, partition, partition))
	}
	r.reads("")
	for partition := range int32(2) {
		polls := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1})
		woken := make(chan error, 2)
		at := r.ask.At
		for range cap(woken) {
			go func() { woken <- r.Await(t.Context(), at) }()
		}
		require.NoError(t, polls.Wait(t.Context(), 1))
		r.reads("") // which a waiting request does not hold up
		require.Empty(t, woken)
		r.Produce(points(partition, 7)...)
		require.NoError(t, <-woken)
		require.NoError(t, <-woken)
		r.reads("7")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, r.Await(ctx, r.ask.At), context.DeadlineExceeded)
}

func TestATombstoneAfterItsDeleteIsNoSecondDelete(t *testing.T) {
	r := newReader(t, 1)
	r.Produce(kafkatest.Message(0, `{"id":1}`, `{"op":"d","before":{"id":1}}`))
	r.reads("-1")
	r.Produce(kafkatest.Message(0, `{"id":1}`, ""), kafkatest.Message(0, `{"id":2}`, ""))
	r.reads("-2")
}

const truncate = `{"op":"t","source":{"table":"things"},"ts_ms":1}`

func TestATruncateEmptiesATopicOfOnePartition(t *testing.T) {
	r := newReader(t, 1)
	r.Produce(points(0, 1)[0], kafkatest.Message(0, "", truncate), points(0, 2)[0])
	r.reads("1 | snapshot | 2")
}

func TestATruncateAmongPartitionsNeedsAChoice(t *testing.T) {
	r := newReader(t, 2)
	messages := slices.Concat(points(0, 1, 3), points(1, 2))
	messages[2].Value = []byte(truncate)
	r.Produce(messages...)
	r.stops("things partition 1, offset 0 truncates the table")
	stopped := r.ask.At
	r.pipeline.Source.Kafka.OnTruncate = config.TruncateApply
	r.reads("snapshot | 3")
	r.ask.At, r.pipeline.Source.Kafka.OnTruncate = stopped, config.TruncateIgnore
	r.reads("3")
}

func TestAvroStopsTheRunButAStrayDoesNot(t *testing.T) {
	r := newReader(t, 1)
	avro := func() *kgo.Record { return kafkatest.Message(0, "", "\x00\x00\x00\x00\x01\x02\x06abc") }
	r.Produce(avro())
	r.stops("Avro or Protobuf in Confluent's wire format, which is not supported")
	r.Produce(points(0, 1)...)
	r.reads("! 1")
	for range 9 {
		r.Produce(avro())
		r.reads("!")
	}
	r.Produce(avro(), points(0, 2)[0])
	r.stops("so are the 9 before it")
	r.pipeline.Source.Kafka.OnBinary = config.BinaryQuarantine
	r.reads("! 2")
}

func TestFaultsOfTheBrokerPass(t *testing.T) {
	r := newReader(t, 1)
	r.Produce(points(0, 1)...)
	fails := func() {
		t.Helper()
		_, err := r.try()
		require.Error(t, err)
		require.False(t, fault.IsPermanent(err) || source.AsGap(err) != nil, "%v should pass", err)
	}
	r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition})
	fails()
	r.ControlKey(kmsg.Fetch.Int16(), func(ask kmsg.Request) (kmsg.Response, error, bool) {
		answer := ask.ResponseKind().(*kmsg.FetchResponse)
		answer.ThrottleMillis = 1
		return answer, nil, true
	})
	r.reads("1")
	r.Close()
	fails()
}
