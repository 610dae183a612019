package strategies

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
	"github.com/georefresh/georefresh/workflows"
)

func TestAppendTakesNothingAway(t *testing.T) {
	f := newFixture(t)
	f.Exec(`CREATE TABLE src (id int PRIMARY KEY, name text, geom geometry(Point, 4326));
		INSERT INTO src SELECT i, 'first', ST_Point(i, 0, 4326) FROM generate_series(1, 6) i`)
	f.configure("table: src", "strategy: append", "hold: {min_rows: 2}", "batch: {rows: 4}")
	f.StartWorker()
	f.refresh(counts{Inserted: 6})

	f.Exec(`DELETE FROM src WHERE id <= 4; UPDATE src SET name = 'second' WHERE id = 5;
		UPDATE src SET geom = ST_Point(0, 95, 4326) WHERE id = 6; INSERT INTO src VALUES (7, 'first', ST_Point(7, 0, 4326))`)
	dry := f.dryRun()
	assert.Equal(t, counts{Inserted: 1}, counts{dry.Inserted, dry.Updated, dry.Deleted, dry.RowsFailed})
	assert.Nil(t, dry.Held)
	f.refresh(counts{Inserted: 1})
	assert.False(t, f.verify().Drifting, "the source has moved on, and that is no drift")

	f.Exec("TRUNCATE src; INSERT INTO src VALUES (1, 'third', NULL), (7, 'first', ST_Point(7, 0, 4326)), (8, 'first', NULL)")
	f.refresh(counts{Inserted: 1})
	f.Exec("DELETE FROM src WHERE id = 1")
	f.backfill(counts{})
	assert.EqualValues(t, 8, f.Int("SELECT count(*) FROM live.t_active WHERE name = 'first'"))

	f.Exec("UPDATE live.t SET name = 'by hand' WHERE id = 7; DELETE FROM live.t WHERE id = 8")
	repaired := f.Verify(workflows.VerifyInput{Pipeline: "p", Repair: true}, "different 7", "missing 8")
	assert.Equal(t, counts{Inserted: 1, Updated: 1}, countsOf(*repaired.Repair))
	f.Exec("DELETE FROM live.t WHERE id = 2")
	assert.True(t, f.verify().Unexplained, "only the checksum knows a row that the source has forgotten")
}

func TestAppendOfEventsWithoutAnID(t *testing.T) {
	f := newFixture(t)
	kafka := kafkatest.New(t, 1)
	report := func(bus string, second int, lat float64) *kgo.Record {
		return kafkatest.Message(0, bus, fmt.Sprintf(`{"bus": %q, "seen": "2026-01-01T00:00:%02dZ", "lon": 8, "lat": %v}`, bus, second, lat))
	}
	configure := func(more ...string) {
		f.configure("kafka: {"+kafka.YAML()+"}, key: [bus, seen]", "strategy: append, deletes: hard", more...)
	}
	trail := func() []string { return f.rows("bus, extract(second FROM seen)::int, ST_Y(geom)", "live.t") }
	inbox := func() int64 { return f.Int("SELECT count(*) FROM georefresh.inbox_row") }

	kafka.Produce(report("a", 1, 47), report("a", 1, 48), kafkatest.Message(0, "a", ""), report("b", 1, 95), report("a", 2, 47))
	configure()
	f.StartWorker()
	loaded := f.refresh(counts{Inserted: 2, Failed: 1})
	assert.Equal(t, []string{"a 1 47", "a 2 47"}, trail())
	assert.EqualValues(t, 1, inbox(), "only the dead letter needs its row")

	kafka.Produce(report("a", 1, 47), report("a", 2, 49), report("b", 1, 45), report("a", 3, 47))
	assert.EqualValues(t, 2, f.refresh(counts{Inserted: 2}).Unchanged)
	all := []string{"a 1 47", "a 2 47", "a 3 47", "b 1 45"}
	assert.Equal(t, all, trail())
	assert.False(t, f.verify().Drifting)

	// What can be undone is still there to come back.
	_, err := f.rollback(loaded.LastBatch)
	require.NoError(t, err)
	assert.Equal(t, all[:2], trail())
	f.resume()
	f.refresh(counts{Inserted: 2})
	assert.Equal(t, all, trail())

	f.Exec("UPDATE georefresh.batch SET applied_at = applied_at - interval '8 days'; UPDATE georefresh.pipeline SET pruned_at = '2000-01-01'")
	f.refresh(counts{})
	assert.Zero(t, inbox(), "past the retention nothing needs them")
	f.backfill(counts{})
	assert.Equal(t, all, trail())

	f.configure("kafka: {"+kafka.YAML()+"}, key: [bus]", "strategy: append, deletes: hard")
	assert.Contains(t, f.RefreshFails("p"), "cannot all be read again")
}

func TestAppendOfASnapshotThatForgets(t *testing.T) {
	f := newFixture(t)
	f.drop("id,lon,lat", "1,1,1", "2,2,2")
	role, url := f.NewRole()
	f.Exec("GRANT CREATE ON DATABASE " + f.Name + " TO " + role)
	f.DatabaseURL = url
	f.configure("files: '*.csv', contents: snapshot", "strategy: append, history: live.past")
	f.StartWorker()
	f.refresh(counts{Inserted: 2})
	f.drop("id,lon,lat", "2,2,5", "3,3,3")
	f.refresh(counts{Inserted: 1})
	assert.Equal(t, []string{"1 1", "2 2", "3 3"}, f.rows("id, ST_Y(geom)", "live.t_active"))
	f.RequireSame("SELECT id, geom FROM live.t", "SELECT id, geom FROM live.past WHERE valid_to IS NULL")
	assert.EqualValues(t, 2, f.Int("SELECT count(*) FROM georefresh.inbox_row"))
}

func TestACorrectionThatOvertakesItsDeadLetter(t *testing.T) {
	f := newFixture(t)
	const header = "id,lon,lat"
	f.drop(header, "1,1,1", "2,2,95", "2,2,2")
	f.configure("files: '*.csv'", "strategy: append", "keep_versions: false")
	f.StartWorker()
	f.refresh(counts{Inserted: 1, Failed: 1})
	f.drop(header, "3,3,95", "4,4,4")
	f.drop(header, "3,3,3", "4,4,5")
	f.refresh(counts{Inserted: 2, Failed: 1})
	f.refresh(counts{Inserted: 1})
	assert.Equal(t, []string{"1 1", "2 2", "3 3", "4 4"}, f.rows("id, ST_Y(geom)", "live.t"))
	for _, table := range []string{"dead_letter", "inbox_row", "inbox_correction"} {
		assert.Zero(t, f.Int("SELECT count(*) FROM georefresh."+table), table)
	}
}
