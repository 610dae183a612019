// Package kafkatest runs Kafka for a test: franz-go's kfake, in the test's process and on the loopback address.
package kafkatest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Topic is the one that a cluster starts with.
const Topic = "things"

// Cluster is one test's brokers. Its own methods fail the test by themselves.
type Cluster struct {
	*kfake.Cluster
	t        testing.TB
	producer *kgo.Client
}

// New starts one broker, unless the options ask for more, until the test ends.
func New(t testing.TB, partitions int32, options ...kfake.Opt) *Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(partitions, Topic)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	return &Cluster{Cluster: fake, t: t}
}

// YAML is the brokers and the topic, as members of source.kafka.
func (c *Cluster) YAML() string {
	return fmt.Sprintf(`brokers: ["%s"], topic: %s`, strings.Join(c.ListenAddrs(), ","), Topic)
}

// Client returns a new one, which writes each message to the partition that it names.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.ListenAddrs()...), kgo.DefaultProduceTopic(Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableClientMetrics(),
	}, options...)...)
	require.NoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// Produce writes messages with a client of the cluster's own.
func (c *Cluster) Produce(messages ...*kgo.Record) {
	c.t.Helper()
	if c.producer == nil {
		c.producer = c.Client()
	}
	require.NoError(c.t, c.producer.ProduceSync(context.Background(), messages...).FirstErr())
}

// Forget drops that client, whose knowledge of the topic is slow to follow a change.
func (c *Cluster) Forget() { c.producer = nil }

// Message returns one for a partition. An empty key is none, and an empty value makes a tombstone.
func Message(partition int32, key, value string) *kgo.Record {
	m := &kgo.Record{Partition: partition}
	if key != "" {
		m.Key = []byte(key)
	}
	if value != "" {
		m.Value = []byte(value)
	}
	return m
}
