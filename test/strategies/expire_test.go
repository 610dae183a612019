package strategies

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/lineage"
)

// fleet has five vehicles that have just reported, and one that has long been silent.
func fleet(t *testing.T, target string, more ...string) *fixture {
	f := newFixture(t)
	f.Exec(`CREATE TABLE src (id int PRIMARY KEY, seen timestamptz, geom geometry(Point, 4326));
		INSERT INTO src SELECT i, now() - (i / 6) * interval '1 day', ST_Point(i, 0, 4326) FROM generate_series(1, 6) i`)
	f.configure("table: src", "time_column: seen, "+target, append(more, "hold: {min_rows: 2}", "gates: [{type: deletes, share: 0.1, min_rows: 2}]")...)
	f.StartWorker()
	return f
}

func TestASilentVehicleLeavesTheMap(t *testing.T) {
	f := fleet(t, "expire_after: 1h, history: live.past", "batch: {rows: 3}", "rollups: [{table: live.fleet, group_by: {odd: id % 2}, measures: {n: count(*)}}]")
	f.refresh(counts{Inserted: 5})
	assert.False(t, f.verify().Drifting)
	assert.EqualValues(t, 1, f.Int("SELECT count(*) FROM pg_indexes WHERE tablename = 't' AND indexdef LIKE '%(seen) WHERE%'"))

	// All but one fall silent. The last report of 2 is a dead letter, and its good one is too old.
	f.Exec("UPDATE src SET seen = seen - interval '2 hours' WHERE id = 1")
	assert.NotZero(t, f.refresh(counts{Updated: 1, Deleted: 1}).CachePurgeCount)
	f.Exec("UPDATE src SET geom = ST_Point(0, 95, 4326) WHERE id = 2")
	f.refresh(counts{Failed: 1})
	f.Exec("UPDATE live.t SET seen = seen - interval '2 hours' WHERE id = 2; UPDATE src SET seen = seen - interval '2 hours' WHERE id IN (3, 4)")
	dry := f.dryRun()
	assert.Equal(t, []any{int64(1), 0}, []any{dry.Deleted, len(dry.HeldBy)})
	f.refresh(counts{Updated: 2, Deleted: 3})
	assert.Equal(t, []string{"1 1"}, f.rows("odd, n", "live.fleet"))
	assert.Equal(t, []string{"5"}, f.rows("id", "live.t_active"))
	assert.Equal(t, []string{"5"}, f.rows("id", "live.past WHERE valid_to IS NULL"))
	assert.Equal(t, []string{"{2}"}, f.rows("key", "georefresh.dead_letter"))

	f.Exec("UPDATE src SET seen = seen + interval '1 minute' WHERE id = 3; UPDATE src SET seen = now() WHERE id = 4")
	f.refresh(counts{Inserted: 1})
	f.backfill(counts{Failed: 1})
	assert.False(t, f.verify().Drifting)
	assert.Equal(t, []string{"4", "5"}, f.rows("id", "live.t_active"))
}

func TestAFollowerExpiresRowsWithNoChange(t *testing.T) {
	f := fleet(t, "expire_after: 1h, deletes: hard", "keep_versions: false")
	f.refresh(counts{Inserted: 5}) // its smoke test comes before the rows are aged by hand
	f.Follow("p")
	f.Exec("CREATE TABLE depot (bus int REFERENCES live.t); INSERT INTO depot VALUES (1); UPDATE live.t SET seen = seen - interval '2 hours'")
	f.Eventually("the fleet has left", func() bool { return f.Int("SELECT count(*) FROM live.t") == 1 })
	assert.Equal(t, []string{"{1}"}, f.rows("key", "georefresh.dead_letter"), "the target has refused that delete")

	// Those losses do not count against the next change.
	f.Exec("UPDATE src SET seen = now() WHERE id = 2")
	f.Eventually("one is back", func() bool { return f.Int("SELECT count(*) FROM live.t") == 2 })
	assert.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.batch WHERE kind = 'expiry'"))
}

func TestWithoutVersions(t *testing.T) {
	f := newFixture(t)
	f.Exec(`CREATE TABLE src (id int PRIMARY KEY, n int, geom geometry(Point, 4326)); INSERT INTO src VALUES (1, 0), (2, 0)`)
	configure := func(more ...string) { f.configure("table: src", "deletes: hard", append(more, "batch: {rows: 1}")...) }
	bump := func() int64 {
		f.Exec("UPDATE src SET n = n + 1 WHERE id = 1")
		return f.refresh(counts{Updated: 1}).LastBatch
	}
	configure()
	f.StartWorker()
	f.refresh(counts{Inserted: 2})
	before := bump()

	configure("keep_versions: false")
	bump()
	unkept := bump()
	assert.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.version"))
	assert.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.sample"))
	_, err := f.rollback(before)
	assert.ErrorContains(t, err, "has `keep_versions: false`")
	_, err = lineage.Of(t.Context(), f.pipeline(), "{1}", 0)
	assert.ErrorContains(t, err, "has `keep_versions: false`")

	configure()
	bump()
	_, err = f.rollback(before)
	assert.ErrorContains(t, err, "was applied under `keep_versions: false`")
	h, err := lineage.Of(t.Context(), f.pipeline(), "{1}", 0)
	require.NoError(t, err)
	assert.Equal(t, []any{unkept, lineage.CutBySetting, 2}, []any{h.CompleteAfter, h.CutBy, len(h.Versions)})
	_, err = f.rollback(unkept)
	require.NoError(t, err)
	assert.Equal(t, "3", f.Text("SELECT n FROM live.t WHERE id = 1"))

	f.resume()
	configure("keep_versions: false")
	f.Exec(`CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n = -1; RETURN NEW; END';
		CREATE TRIGGER meddle BEFORE UPDATE ON live.t FOR EACH ROW EXECUTE FUNCTION meddle()`)
	assert.Contains(t, f.RefreshFails("p"), "has another checksum")
}
