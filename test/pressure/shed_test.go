package pressure

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
	"github.com/georefresh/georefresh/workflows"
)

const reports = `
	CREATE TABLE reports (bus text, at timestamptz, speed int DEFAULT 0, geom geometry DEFAULT 'SRID=4326;POINT(1 1)', PRIMARY KEY (bus, at));
	CREATE FUNCTION noon(seconds int) RETURNS timestamptz RETURN '2026-01-01 12:00Z'::timestamptz + seconds * interval '1s'`

const trail = `
trail:
	source: {table: reports}
	target: {table: trail, time_column: at}
	batch: {rows: 100}
	backpressure: {mode: shed, track: [bus], every: 1m, changes: 20, lag: 0s}
`

// seconds lists when a bus's reports in the trail were made.
func seconds(r *rig.Rig, bus string) string {
	return r.Text("SELECT string_agg(extract(epoch FROM at - noon(0))::int::text, ' ' ORDER BY at) FROM trail_active WHERE bus = $1", bus)
}

func TestShedding(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec(reports + `;
		INSERT INTO reports SELECT 'parked', noon(s) FROM generate_series(1, 12) s;
		INSERT INTO reports SELECT 'old', noon(s) FROM generate_series(1, 12) s`)
	r.Configure(trail)
	r.StartWorker()
	assert.EqualValues(t, 24, r.Refresh("trail").Inserted, "a baseline sheds nothing")

	r.Exec(`
		ALTER TABLE trail ADD CHECK (speed >= 0);
		INSERT INTO reports SELECT 'steady', noon(s) FROM generate_series(0, 179) s WHERE s <> 30;
		INSERT INTO reports SELECT 'with "a" gap', noon(s) FROM generate_series(0, 330, 10) s WHERE s NOT BETWEEN 50 AND 290;
		INSERT INTO reports VALUES ('refused', noon(0), -1), ('refused', noon(1), 1), ('endless', 'infinity', 0);
		INSERT INTO reports VALUES ('steady', noon(30), 0, 'SRID=4326;POINT(1 95)');
		UPDATE reports SET speed = 5 WHERE bus = 'old' AND at = noon(5);
		DELETE FROM reports WHERE bus = 'old' AND at = noon(6)`)
	fallQuiet := keepLagging(r, "UPDATE reports SET speed = speed + 1 WHERE bus = 'parked'")
	burst := r.Refresh("trail")
	assert.Equal(t, []int64{1, 1, 2}, []int64{burst.Updated, burst.Deleted, burst.RowsFailed}, "only new, good rows are shed")
	assert.Equal(t, "0 60 120", seconds(r, "steady"), "one a minute, across batches")
	assert.Equal(t, "1", seconds(r, "refused"), "a report stands in for one that the target refuses")
	state := backpressure(r, "trail")
	assert.True(t, state.Active, "12 changes are pending: under the limit, but not under half of it")
	assert.Equal(t, []int64{burst.Shed, 3}, []int64{state.Shed, state.TrackEnds})

	// The track goes on past its end, some of it comes again, and the dead letter is mended.
	r.Exec(`
		INSERT INTO reports SELECT 'steady', noon(s) FROM generate_series(180, 200) s;
		UPDATE reports SET speed = 0 WHERE bus LIKE 'with%' AND at = noon(40);
		UPDATE reports SET geom = DEFAULT WHERE bus = 'steady' AND at = noon(30)`)
	more := r.Refresh("trail")
	assert.Equal(t, "0 30 60 120 180", seconds(r, "steady"))
	assert.Equal(t, "0 300", seconds(r, `with "a" gap`))

	fallQuiet()
	last := r.Refresh("trail")
	assert.Equal(t, "0 30 60 120 180 200", seconds(r, "steady"), "the ends land once the lag has recovered")
	assert.Equal(t, "0 40 300 330", seconds(r, `with "a" gap`))
	shed := r.Int("SELECT count(*) FROM reports r WHERE speed >= 0 AND NOT EXISTS (SELECT FROM trail t WHERE (t.bus, t.at) = (r.bus, r.at))")
	assert.Equal(t, shed, burst.Shed+more.Shed+last.Shed, "each report is written or counted")
	assert.Equal(t, shed, r.Int("SELECT sum(shed)::bigint FROM georefresh.batch"))
	assert.False(t, backpressure(r, "trail").Active)
	assert.Equal(t, []int{1, 1}, []int{strings.Count(r.Log(), "backpressure has begun"), strings.Count(r.Log(), "backpressure has ended")})

	// The lost report has another in its slot, and shed ones on either side.
	r.Exec("DELETE FROM trail WHERE bus = 'steady' AND at = noon(30)")
	verified := r.Verify(workflows.VerifyInput{Pipeline: "trail", Repair: true}, "missing [steady 2026-01-01 12:00:30+00]")
	assert.Equal(t, []int64{shed, 1}, []int64{verified.Shed, verified.Repair.Inserted})

	// Past the retention, a slot that is empty still shows.
	r.Exec(`
		UPDATE georefresh.shedding SET shed_at = shed_at - interval '8 days';
		INSERT INTO reports SELECT 'calm', noon(s) FROM generate_series(1000, 1002) s`)
	assert.EqualValues(t, 3, r.Refresh("trail").Inserted, "nothing is shed without lag")
	assert.Equal(t, "1 0", r.Text("SELECT count(*) || ' ' || count(keys) FROM georefresh.shedding"))
	r.Exec("DELETE FROM trail WHERE bus = 'refused' OR at = noon(1001)")
	verified = r.Verify(workflows.VerifyInput{Pipeline: "trail"}, "missing [refused 2026-01-01 12:00:01+00]", "missing [calm 2026-01-01 12:16:41+00]")
	assert.Equal(t, shed, verified.Shed)

	assert.Equal(t, shed+2, r.Backfill(workflows.BackfillInput{Pipeline: "trail"}).Inserted, "a backfill brings them back")
	assert.Zero(t, r.Int("SELECT count(*) FROM georefresh.shedding"))
}

func TestSheddingByAgeWithAKeyOfItsOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec(`CREATE TABLE pings (id serial PRIMARY KEY, bus int, at timestamp, geom geometry DEFAULT 'SRID=4326;POINT(1 1)')`)
	configure := func(track string) {
		r.Configure(`
pings:
	source: {table: pings}
	target: {table: kept, time_column: at, deletes: hard}
	backpressure: {mode: shed, track: ` + track + `, every: 1m, lag: 1h}`)
	}
	configure("[id]")
	r.StartWorker()
	assert.Contains(t, r.RefreshFails("pings"), "shedding would lose a feature's latest state")
	configure("[bus]")
	r.Refresh("pings")
	assert.Contains(t, r.Log(), "each batch that sheds scans it")

	r.Exec(`
		INSERT INTO pings (bus, at) SELECT bus, '2026-01-01'::timestamp + s * interval '1s' FROM unnest('{1,NULL}'::int[]) bus, generate_series(1, 5) s;
		UPDATE georefresh.pipeline SET caught_up_at = caught_up_at - interval '2h'`)
	audit := r.Text("SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE attname = 'written_at' AND relkind = 'r' AND relname <> 'definition'")
	r.Exec("UPDATE " + audit + " SET written_at = written_at - interval '2h'")
	result := r.Refresh("pings")
	require.Equal(t, []int64{7, 3}, []int64{result.Inserted, result.Shed}, "a report of no track is never shed")
	assert.Contains(t, r.Log(), "a change had waited for 2h")
	assert.False(t, backpressure(r, "pings").Active, "the run that catches up ends it")

	configure("[lorry]")
	assert.Contains(t, r.RefreshFails("pings"), `writes no column "lorry"`)
}

func TestSheddingWhatAWatermarkReadsAgainIntoPartitions(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Exec(reports + `;
		ALTER TABLE reports ADD seen timestamptz DEFAULT now();
		CREATE OR REPLACE FUNCTION noon(seconds int) RETURNS timestamptz RETURN date_trunc('day', now()) + seconds * interval '1s'`)
	r.Configure(`
trail:
	source: {table: reports, capture: watermark, updated_at: seen, lookback: 1h}
	target: {table: trail, time_column: at, strategy: append, partition: {every: day}}
	backpressure: {mode: shed, track: [bus], every: 1m, changes: 100}`)
	r.StartWorker()
	r.Refresh("trail")

	r.Exec("INSERT INTO reports SELECT 'night', noon(s) FROM generate_series(-60, 59) s")
	first := r.Refresh("trail")
	r.Exec("INSERT INTO reports VALUES ('other', noon(0))")
	second := r.Refresh("trail")
	assert.Equal(t, []int64{4, 117, 0}, []int64{first.Inserted + second.Inserted, first.Shed, second.Shed})
	assert.Equal(t, "-60 0 59", seconds(r, "night"))
	assert.False(t, backpressure(r, "trail").Active)
	assert.EqualValues(t, 117, r.Verify(workflows.VerifyInput{Pipeline: "trail"}).Shed)
}

func TestSheddingWhatTheInboxLetsGo(t *testing.T) {
	t.Parallel()
	r, kafka := rig.New(t), kafkatest.New(t, 1)
	hour := time.Now().Truncate(time.Hour).Add(-time.Hour)
	report := func(bus string, from time.Time, reports int) {
		var messages []*kgo.Record
		for s := range reports {
			messages = append(messages, kafkatest.Message(0, bus, fmt.Sprintf(`{"bus": %q, "at": %q, "lon": 8, "lat": 47}`,
				bus, from.Add(time.Duration(s)*time.Second).UTC().Format(time.RFC3339))))
		}
		kafka.Produce(messages...)
	}
	r.Configure(`
trail:
	source: {kafka: {` + kafka.YAML() + `}, key: [bus, at]}
	target: {table: trail, strategy: append, time_column: at, partition: {every: day, lateness: 1d}}
	rollups: [{table: totals, group_by: {bus: bus}, measures: {reports: count(*)}}]
	backpressure: {mode: shed, track: [bus], every: 1m, changes: 2, lag: 0s}
	keep_versions: false`)
	report("first", hour, 1)
	r.StartWorker()
	r.Refresh("trail")

	report("steady", hour, 70)
	report("late", hour.Add(-48*time.Hour), 5)
	// A row at the inbox's end stands for a report that has come meanwhile.
	fallQuiet := keepLagging(r, `INSERT INTO georefresh.inbox_row (pipeline_id, key, seq, digest, size, gone, keyless, replayed, version)
		SELECT id, 'x', 1e9, 0, 0, true, false, false, '' FROM georefresh.pipeline ON CONFLICT DO NOTHING`)
	burst := r.Refresh("trail")
	assert.Equal(t, []int64{2, 67, 5}, []int64{burst.Inserted, burst.Shed, burst.RowsLate}, "shedding lets no late report in")
	assert.EqualValues(t, 1, r.Int("SELECT count(*) FROM georefresh.inbox_row WHERE key LIKE '{steady%'"), "the track's end")

	fallQuiet()
	r.Exec("DELETE FROM georefresh.inbox_row WHERE key = 'x'")
	assert.EqualValues(t, 1, r.Refresh("trail").Inserted)
	assert.Equal(t, []string{"first 1", "steady 3"}, r.Texts("SELECT bus || ' ' || reports FROM totals ORDER BY 1"))
	assert.EqualValues(t, 5, r.Int("SELECT count(*) FROM georefresh.inbox_row"), "the late arrivals")
	assert.False(t, r.Verify(workflows.VerifyInput{Pipeline: "trail"}).Drifting)
}
