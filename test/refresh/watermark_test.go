package refresh

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

func TestOddTimestampsArriveAndBlockNothing(t *testing.T) {
	f := setup(t, fill(1, 1)+"DROP TRIGGER touch ON t", byWatermark, "batch: {rows: 2}")
	f.Refresh("p")
	f.Exec("INSERT INTO t VALUES (2, 'a', spot(2), NULL), (3, 'b', spot(3), '2999-01-01'), (4, 'c', spot(4), 'infinity'), (5, 'd', spot(5), NULL)")
	f.refresh(counts{Batches: 2, Inserted: 4})
	f.refresh(counts{})
	f.Exec(fill(6, 6) + "UPDATE t SET name = 'new' WHERE id IN (2, 3)")
	f.refresh(counts{Batches: 2, Inserted: 1, Updated: 2})
	f.requireConverged()
}

func TestTheLookbackTakesInLateTimestamps(t *testing.T) {
	f := setup(t, "INSERT INTO t VALUES (1, 'a', spot(1), '2020-01-01 12:00Z')", "table: t, capture: watermark, updated_at: updated_at, lookback: 1h")
	f.Refresh("p")
	f.Refresh("p")
	f.Exec("INSERT INTO t VALUES (2, 'late', spot(2), '2020-01-01 11:30Z'), (3, 'too late', spot(3), '2020-01-01 10:00Z')")
	f.refresh(counts{Batches: 1, Inserted: 1})
	f.requireActive("1", "2")
	f.backfill()
	f.requireConverged()
}

func TestAnIntegerWatermark(t *testing.T) {
	f := setup(t, "ALTER TABLE t ADD version bigserial;"+fill(1, 3), "table: t, capture: watermark, updated_at: version")
	slow := f.Begin() // it is open even before the baseline
	exec(t, slow, fill(4, 4))
	f.Exec(fill(5, 5))
	f.refresh(counts{Batches: 1, Inserted: 4})
	f.Exec("UPDATE t SET name = 'x', version = DEFAULT WHERE id = 1")
	f.refresh(counts{Batches: 1, Updated: 1})
	require.NoError(t, slow.Commit(t.Context()))
	f.refresh(counts{Batches: 1, Inserted: 1})
	f.requireConverged()
	f.Eventually("the floor has risen", func() bool {
		f.refresh(counts{})
		return f.Text("SELECT checkpoint #>> '{floor,bound,value}' FROM georefresh.pipeline") == "6"
	})
}

func TestAWatermarkNeedsOnlyTheRightToRead(t *testing.T) {
	t.Parallel()
	f := fixture{Rig: rig.New(t)}
	role, url := f.NewRole()
	f.Exec(createT + ";" + fill(1, 1) + fmt.Sprintf("GRANT SELECT ON t TO %[1]s; ALTER ROLE %[1]s SET default_transaction_read_only = on", role))
	f.configure(fmt.Sprintf("table: t, capture: watermark, updated_at: version, database: %q", url))
	f.Exec("ALTER TABLE t ADD version bigserial")
	f.StartWorker()
	f.Refresh("p")

	open := f.Begin() // another role's, which pg_stat_activity would hide
	exec(t, open, fill(2, 2))
	f.Exec(fill(3, 3))
	f.refresh(counts{Batches: 1, Inserted: 1})
	f.refresh(counts{})
	require.NoError(t, open.Commit(t.Context()))
	f.refresh(counts{Batches: 1, Inserted: 1})
	require.Contains(t, f.Log(), "cannot see hard deletes")
}

func TestADeadLetterThatIsReadAgainCountsOnce(t *testing.T) {
	f := setup(t, "", byWatermark)
	f.Refresh("p")
	open := f.Begin() // while it is open, every pass reads the same rows
	exec(t, open, fill(1, 1))
	f.Exec("INSERT INTO t VALUES (2, 'bad', ST_Point(0, 95, 4326));" + fill(3, 3))
	f.refresh(counts{Batches: 1, Inserted: 1, Failed: 1})
	f.refresh(counts{})
	require.Len(t, f.letters(), 1)
}

func TestAnIntegerThatWasFarTooHighIsGotOver(t *testing.T) {
	f := setup(t, "ALTER TABLE t ADD version bigserial;"+fill(1, 2)+"UPDATE t SET version = 1e12 WHERE id = 2", "table: t, capture: watermark, updated_at: version")
	f.Eventually("the floor is at the outlier", func() bool {
		f.Refresh("p")
		return f.Text("SELECT checkpoint #>> '{floor,bound,value}' FROM georefresh.pipeline") == "1000000000000"
	})
	f.Exec(fill(3, 3) + "UPDATE t SET version = DEFAULT WHERE id = 2")
	require.Contains(t, f.Refresh("p").Warnings[0], "has gone back")
	f.requireConverged()
}
