// Package kafka tests a topic as a source, from its messages to the target.
package kafka

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, from a topic to live.t.
type fixture struct {
	*rig.Rig
	kafka *kafkatest.Cluster
}

func newFixture(t *testing.T, partitions int32, options ...kfake.Opt) *fixture {
	t.Parallel()
	return &fixture{Rig: rig.New(t), kafka: kafkatest.New(t, partitions, options...)}
}

// configure takes further keys of source.kafka, of the source, and of the pipeline.
func (f *fixture) configure(kafka, source string, more ...string) {
	f.Configure(fmt.Sprintf("p:\n\tsource: {kafka: {%s, %s}, %s}\n\ttarget: {table: live.t}\n\t%s\n", f.kafka.YAML(), kafka, source, strings.Join(more, "\n\t")))
}

// send writes pairs of a key and a value to the first partition.
func (f *fixture) send(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		f.kafka.Produce(kafkatest.Message(0, pairs[i], pairs[i+1]))
	}
}

type counts struct{ Inserted, Updated, Deleted, Failed int64 }

func (f *fixture) refresh(want counts) {
	f.T.Helper()
	got := f.Refresh("p")
	require.Equal(f.T, want, counts{got.Inserted, got.Updated, got.Deleted, got.RowsFailed})
	if want == (counts{}) {
		require.Zero(f.T, got.CachePurgeCount)
	}
}

// requireRows compares the active rows, each as these columns with spaces between.
func (f *fixture) requireRows(columns string, want ...string) {
	f.T.Helper()
	require.Equal(f.T, strings.Join(want, "\n"), strings.Join(f.Texts("SELECT concat_ws(' ', "+columns+") FROM live.t_active ORDER BY id"), "\n"))
}
