package kafka

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
	"github.com/georefresh/georefresh/workflows"
)

// kcat produces lines of key|value through librdkafka. An empty value is a tombstone.
func (f *fixture) kcat(codec string, lines ...string) {
	f.T.Helper()
	kcat := exec.CommandContext(f.T.Context(), "kcat", "-P", "-b", f.kafka.ListenAddrs()[0], "-t", kafkatest.Topic, "-K", "|", "-Z", "-z", codec)
	kcat.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	out, err := kcat.CombinedOutput()
	require.NoError(f.T, err, "%s", out)
}

func TestAnOlderEventNeverWins(t *testing.T) {
	f := newFixture(t, 3)
	f.configure("fields: {lon: at.lon, lat: at.lat}", "version: ts, columns: {ts: timestamptz}")
	f.StartWorker()
	bus := func(id string, second, lon int) string {
		return fmt.Sprintf(`%s|{"at":{"lon":%d,"lat":50},"ts":%d}`, id, lon, 1_700_000_000_000+1000*second)
	}
	const columns = "id, ST_X(geom), extract(epoch FROM ts)::int % 100"

	f.kcat("gzip", bus("a", 5, 1), bus("a", 4, 9), bus("b", 5, 2), bus("c", 5, 3), bus("d", 5, 4))
	f.refresh(counts{Inserted: 4})
	f.requireRows(columns, "a 1 5", "b 2 5", "c 3 5", "d 4 5")

	f.kcat("snappy", bus("a", 3, 9), "b|", `c|{"op":"delete","data":{"ts":1700000008000}}`, `d|{"op":"delete","data":{"ts":1700000001000}}`)
	f.refresh(counts{Deleted: 2})

	f.kcat("none", bus("a", 5, 1), bus("b", 5, 2), bus("b", 4, 9), bus("c", 7, 9))
	f.refresh(counts{})
	f.requireRows(columns, "a 1 5", "d 4 5")

	f.kcat("lz4", bus("c", 9, 7))
	f.refresh(counts{Inserted: 1})
	f.requireRows(columns, "a 1 5", "c 7 9", "d 4 5")
}

func feature(id, x int) string {
	return fmt.Sprintf(`{"type":"Feature","id":%d,"geometry":{"type":"Point","coordinates":[%d,0]},"properties":{"sign":{"text":"no. %[1]d"}}}`, id, x)
}

func TestATopicThatIsJoinedLateLosesMessagesAndIsReadAgain(t *testing.T) {
	f := newFixture(t, 1)
	f.configure("start: latest", "")
	f.StartWorker()
	f.send("", feature(1, 1))
	f.refresh(counts{})
	f.send("", feature(2, 2))
	f.refresh(counts{Inserted: 1})

	f.send("", feature(3, 3), "", feature(4, 4), "", feature(5, 5))
	require.NoError(t, f.kafka.DeleteRecords(kafkatest.Topic, 0, 4))
	for range 2 {
		require.Regexp(t, `retention has removed 2 messages of partition 0.*georefresh backfill p`, f.RefreshFails("p"))
	}
	f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	f.requireRows("id", "2", "5")

	f.configure("start: latest, fields: {sign: sign.text}", "columns: {sign: text}")
	f.Refresh("p")
	f.requireRows("id, sign", `2 {"text":"no. 2"}`, "5 no. 5")
}
