package kafka

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
)

// With -v and a large GEOREFRESH_TEST_MESSAGES, this measures the rate.
func TestManyPoints(t *testing.T) {
	n, err := strconv.Atoi(cmp.Or(os.Getenv("GEOREFRESH_TEST_MESSAGES"), "300"))
	require.NoError(t, err)
	f := newFixture(t, 4)
	f.configure("", "version: ts")
	f.StartWorker()
	for round, want := range []counts{{Inserted: int64(n)}, {Updated: int64(n)}} {
		messages := make([]*kgo.Record, n)
		for id := range messages {
			point := fmt.Sprintf(`{"id":%d,"lon":%.5f,"lat":%.5f,"ts":%d}`, id, float64(id%1000)/100, float64(id/1000%8000+round)/100, round)
			messages[id] = kafkatest.Message(int32(id%4), strconv.Itoa(id), point)
		}
		f.kafka.Produce(messages...)
		began := time.Now()
		f.refresh(want)
		t.Logf("%+v in %v: %.0f messages a second", want, time.Since(began), float64(n)/time.Since(began).Seconds())
	}
}
