package examples

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
	"github.com/georefresh/georefresh/workflows"
)

func TestBuses(t *testing.T) {
	t.Parallel()
	const topic, partitions, fleet = "bus-positions", 4, 5000
	r, kafka := rig.New(t), kafkatest.New(t, 1, kfake.SeedTopics(partitions, topic))
	r.Example("buses", map[string]string{"KAFKA_BROKERS": strings.Join(kafka.ListenAddrs(), ",")})
	r.StartWorker()
	report := func(from, to int, seen time.Time, lat float64) {
		var messages []*kgo.Record
		for bus := from; bus < to; bus++ {
			m := kafkatest.Message(int32(bus%partitions), fmt.Sprint("B", bus), fmt.Sprintf(`{"bus":"B%d","route":"R%d","seen":%q,"speed":%d.5,"lon":%.4f,"lat":%v}`,
				bus, bus%40, seen.UTC().Format(time.RFC3339Nano), bus%50, float64(bus)/1e4, lat))
			m.Topic, m.Timestamp = topic, seen
			messages = append(messages, m)
		}
		kafka.Produce(messages...)
	}
	onMap := func(where string) int64 { return r.Int("SELECT count(*) FROM live.buses_active WHERE " + where) }

	// The README starts the pipelines before the first report.
	r.Refresh("buses")
	r.Refresh("trail")
	began := time.Now().Truncate(time.Second)
	report(0, fleet, began, 51.5)
	assert.EqualValues(t, fleet, r.Refresh("buses").Inserted)
	assert.EqualValues(t, fleet, r.Refresh("trail").Inserted)

	// 1,000 move on, 100 reports come again, and 100 come late.
	report(0, 1000, began.Add(10*time.Second), 51.6)
	report(0, 100, began, 51.5)
	report(100, 200, began.Add(-10*time.Second), 51.4)
	assert.EqualValues(t, 1000, r.Refresh("buses").Updated)
	assert.EqualValues(t, 1000, onMap("ST_Y(geom) = 51.6"))
	trail := r.Refresh("trail")
	assert.Equal(t, []int64{1100, 100}, []int64{trail.Inserted, trail.Unchanged})

	// Ten more were last heard of almost five minutes ago.
	report(fleet, fleet+10, time.Now().Add(time.Second-5*time.Minute), 51.5)
	r.Refresh("buses")
	r.Eventually("the silent buses have left", func() bool { return onMap("true") == fleet || r.Refresh("buses").Deleted > 0 && onMap("true") == fleet })

	// The trail has fallen behind by an hour, in which ten buses reported every second for half a minute.
	r.Refresh("trail")
	r.Exec("UPDATE georefresh.pipeline SET caught_up_at = now() - interval '1 hour' WHERE name = 'trail'")
	for second := range 30 {
		report(0, 10, began.Truncate(time.Minute).Add(time.Duration(second)*time.Second-time.Hour), 51.3)
	}
	r.Refresh("trail")
	r.Refresh("trail")
	kept := r.Int("SELECT count(*) FROM live.bus_trail WHERE ST_Y(geom) = 51.3")
	assert.True(t, 10 <= kept && kept <= 20, "%d of 300 reports are kept", kept)

	assert.Equal(t, fleet+1100+10+kept, r.Int("SELECT count(*) FROM live.bus_trail"))
	assert.NotZero(t, r.Int("SELECT count(*) FROM pg_inherits WHERE inhparent = 'live.bus_trail'::regclass"))
	r.RequireSame("SELECT route, count(*), round(avg(speed)::numeric, 6) FROM live.bus_trail GROUP BY route, date_trunc('hour', seen, 'UTC')",
		"SELECT route, reports, round(speed::numeric, 6) FROM live.route_speeds")
	assert.Zero(t, r.Int("SELECT count(*) FROM georefresh.version"))
	assert.EqualValues(t, fleet+10, r.Int("SELECT count(*) FROM georefresh.inbox_row"), "one for each bus, and none for the trail")
	for _, name := range []string{"buses", "trail"} {
		require.False(t, r.Verify(workflows.VerifyInput{Pipeline: name}).Drifting, name)
	}
}
