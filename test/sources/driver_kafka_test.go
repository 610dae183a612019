package sources

import (
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
)

type members = map[string]any

func init() {
	drivers["debezium"] = func(f *fixture) driver {
		t, lsn := newTopic(f), 0
		event := func(op string, before, after members) members {
			lsn++
			return members{"op": op, "before": before, "after": after, "source": members{"table": "truth", "lsn": lsn}, "ts_ms": lsn}
		}
		return driver{source: t.source + ", version: source.lsn", publish: func() {
			written, deleted := f.changes()
			for _, row := range written {
				wkb, err := hex.DecodeString(row.EWKB)
				require.NoError(f.T, err)
				row.Values["geom"] = members{"wkb": wkb, "srid": 4326}
				t.add(row.ID, event("u", nil, row.Values))
			}
			for _, id := range deleted {
				t.add(id, event("d", members{"id": id, "geom": nil}, nil))
				t.add(id, nil)
			}
			t.send()
		}}
	}
	drivers["kafka-json"] = func(f *fixture) driver {
		t := newTopic(f)
		return driver{source: t.source + ", geometry: at", omitsNulls: true, publish: func() {
			written, deleted := f.changes()
			for _, row := range written {
				row.Values["at"] = members{"lon": row.Lon, "lat": row.Lat}
				t.add(row.ID, row.Values)
			}
			for _, id := range deleted {
				t.add(id, nil)
			}
			t.send()
		}}
	}
}

// topic has two partitions, of which each key keeps to one.
type topic struct {
	f       *fixture
	cluster *kafkatest.Cluster
	source  string
	pending []*kgo.Record
}

func newTopic(f *fixture) *topic {
	cluster := kafkatest.New(f.T, 2)
	return &topic{f: f, cluster: cluster, source: "kafka: {" + cluster.YAML() + "}"}
}

// add makes a tombstone of a nil value.
func (t *topic) add(id int64, value members) {
	m := kafkatest.Message(int32(id&1), fmt.Sprintf(`{"id":%d}`, id), "")
	if value != nil {
		var err error
		m.Value, err = json.Marshal(value)
		require.NoError(t.f.T, err)
	}
	t.pending = append(t.pending, m)
}

func (t *topic) send() {
	t.cluster.Produce(t.pending...)
	t.pending = nil
}
