package kafka

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
	"github.com/georefresh/georefresh/workflows"
)

func TestAKilledBrokerLosesAndDoublesNothing(t *testing.T) {
	disk := kfake.DataDir(t.TempDir())
	f := newFixture(t, 2, disk)
	f.configure("", "", "batch: {rows: 20}")
	f.StartWorker()
	f.send("", `{"id":0,"lon":0,"lat":0}`)
	f.refresh(counts{Inserted: 1})

	// The padding makes each partition take several fetches.
	const rows = 100
	producer := f.kafka.Client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
	for id := 1; id <= rows; id++ {
		padded := fmt.Sprintf(`{"id":%d,"lon":%[1]d,"lat":0}%s`, id, strings.Repeat(" ", 100_000))
		require.NoError(t, producer.ProduceSync(t.Context(), kafkatest.Message(int32(id%2), "", padded)).FirstErr())
	}

	// From the third fetch on, the broker cuts its connections.
	dying, fetches, cut := f.kafka, 0, make(chan struct{})
	dying.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		dying.KeepControl()
		if fetches++; fetches == 3 {
			close(cut)
		}
		return nil, errors.New("killed"), fetches >= 3
	})
	run := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	<-cut
	port := netip.MustParseAddrPort(dying.ListenAddrs()[0]).Port()
	dying.Close()
	f.Eventually("the step has failed", func() bool {
		described, err := f.Client.DescribeWorkflow(t.Context(), run.GetID(), "")
		require.NoError(t, err)
		steps := described.RawResponse.GetPendingActivities()
		return len(steps) > 0 && strings.Contains(steps[0].GetLastFailure().GetMessage(), "Kafka at")
	})
	taken := f.Int("SELECT sum((p ->> 'next')::int) FROM georefresh.inbox, jsonb_array_elements(position -> 'partitions') p")
	require.True(t, 1 < taken && taken < rows, "the broker should die in mid-stream, not after %d messages", taken)

	f.kafka = kafkatest.New(t, 2, disk, kfake.Ports(int(port)))
	result, err := f.Wait(run)
	require.NoError(t, err)
	require.Equal(t, []int64{rows, rows}, []int64{result.Inserted, result.RowsProcessed})
	require.EqualValues(t, 1+rows, f.Int("SELECT sum(inserted + updated + deleted) FROM georefresh.batch"))
	f.RequireSame(fmt.Sprintf("SELECT i, i FROM generate_series(0, %d) i", rows), "SELECT id, ST_X(geom) FROM live.t_active")
}
