package strategies

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/backlog"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/workflows"
)

const byRegion = "strategy: replace_partition, replace_by: region"

func TestAFileReplacesItsParts(t *testing.T) {
	f := newFixture(t)
	const header = "id,region,name,lon,lat"
	layer := func() []string { return f.rows("region, id, name", "live.t_active") }
	f.Exec(`CREATE SCHEMA live; CREATE TABLE live.t (id bigint PRIMARY KEY, region text, name text, geom geometry(Point, 4326));
		INSERT INTO live.t VALUES (90, 'north', 'inherited'), (91, 'west', 'inherited')`)
	f.drop(header, "1,north,a,1,1", "2,north,a,2,2", "3,north,a,3,3", "4,south,a,4,4", "5,south,a,5,5", "6,,a,6,6")
	f.drop(header, "4,south,b,4,4", "7,south,b,7,7")
	f.configure("files: '*.csv'", byRegion, "batch: {rows: 2}", "hold: {min_rows: 1000}")
	f.StartWorker()
	first := f.refresh(counts{Inserted: 7, Updated: 1, Deleted: 2})
	assert.EqualValues(t, 2, first.Batches, "one for each file")
	before := []string{"6 a", "north 1 a", "north 2 a", "north 3 a", "south 4 b", "south 7 b", "west 91 inherited"}
	assert.Equal(t, before, layer())

	// 1 is as it was, 2 is a dead letter, 3 goes, and 4 moves in from a part that the file says nothing of.
	untouched := f.Text("SELECT xmin FROM live.t WHERE id = 1")
	f.drop(header, "1,north,a,1,1", "2,north,c,2,95", "4,north,c,4,4", "8,,c,8,8")
	dry := f.dryRun()
	want := counts{Inserted: 1, Updated: 1, Deleted: 2, Failed: 1}
	assert.Equal(t, want, counts{dry.Inserted, dry.Updated, dry.Deleted, dry.RowsFailed})
	assert.EqualValues(t, 1, f.refresh(want).Batches)
	assert.Equal(t, []string{"8 c", "north 1 a", "north 2 a", "north 4 c", "south 7 b", "west 91 inherited"}, layer())
	assert.Equal(t, untouched, f.Text("SELECT xmin FROM live.t WHERE id = 1"))
	assert.False(t, f.verify().Drifting)

	// That is undone in one batch, and comes back in one with the file that mends it.
	undone, err := f.rollback(first.LastBatch)
	require.NoError(t, err)
	assert.EqualValues(t, 1, undone.Batches)
	assert.Equal(t, before, layer())
	f.drop(header, "1,north,d,1,1", "3,north,a,3,3", "4,south,b,4,4")
	f.resume()
	assert.EqualValues(t, 1, f.refresh(counts{Inserted: 1, Updated: 1, Deleted: 3}).Batches)
	assert.Equal(t, []string{"8 c", "north 1 d", "north 3 a", "south 4 b", "west 91 inherited"}, layer())
	assert.Zero(t, f.Int("SELECT count(*) FROM georefresh.dead_letter"))

	f.configure("files: '*.csv'", byRegion+", replace_limit: 2")
	large := f.drop(header, "10,north,e,1,1")
	assert.Contains(t, f.RefreshFails("p"), "changes over 2 rows")
	require.NoError(t, os.Remove(large))

	// The rows are sorted into parts anew.
	f.configure("files: '*.csv'", "strategy: replace_partition, replace_by: name")
	f.drop(header, "11,east,d,1,1")
	f.backfill(counts{Inserted: 1, Deleted: 1})
	assert.Equal(t, []string{"8 c", "east 11 d", "north 3 a", "south 4 b", "west 91 inherited"}, layer())

	require.NoError(t, f.pipeline().Remove(t.Context()))
	assert.Zero(t, f.Int("SELECT count(*) FROM georefresh.inbox_part"))
}

// day is a file with the readings of some sensors, from one of them on, all of one edition.
func day(date string, from, sensors, edition int) []string {
	lines := []string{"sensor,at,edition,lon,lat"}
	for i := from; i < from+sensors; i++ {
		lines = append(lines, fmt.Sprintf("%d,%sT12:00:00Z,%d,%v,1", i, date, edition, float64(i)/100))
	}
	return lines
}

func TestReadersSeeTheOldDayOrTheNew(t *testing.T) {
	for name, target := range map[string]string{"plain": "", "partitioned": ", time_column: at, partition: {every: day}"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			configure := func(expressions string) {
				f.configure("files: '*.csv', key: [sensor, at]", "strategy: replace_partition, replace_by: day"+target,
					"transform: {expressions: {day: 'at::date'"+expressions+"}}", "batch: {rows: 20}", "hold: {min_rows: 100}")
			}
			const look = "SELECT concat_ws(' ', count(*), min(edition), max(edition)) FROM live.t_active WHERE day = '2020-01-02'"
			f.drop(day("2020-01-01", 0, 300, 0)...)
			f.drop(day("2020-01-02", 0, 200, 1)...)
			configure("")
			f.StartWorker()
			f.refresh(counts{Inserted: 500})

			snapshot := f.Begin()
			_, err := snapshot.Exec(t.Context(), "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
			require.NoError(t, err)
			var seen []string
			var polling sync.WaitGroup
			poller := f.Begin() // each statement has a snapshot of its own
			stop := make(chan struct{})
			polling.Go(func() {
				for last := false; !last; {
					select {
					case <-stop:
						last = true
					default:
					}
					states, err := pg.Values[string](context.Background(), poller, look+" AND (SELECT pg_sleep(0.002)) IS NOT NULL")
					assert.NoError(t, err)
					seen = slices.Compact(append(seen, states...))
				}
			})
			f.drop(day("2020-01-02", 50, 190, 2)...)
			f.drop(day("2020-01-02", 1000, 180, 3)...) // all with new keys
			got, err := f.TryRefresh("p")
			close(stop)
			polling.Wait()
			require.NoError(t, err)
			assert.Equal(t, counts{Inserted: 220, Updated: 150, Deleted: 240}, countsOf(got))
			assert.Subset(t, []string{"200 1 1", "190 2 2", "180 3 3"}, seen)
			assert.Contains(t, seen, "180 3 3")
			old, err := pg.Values[string](t.Context(), snapshot, look)
			require.NoError(t, err)
			assert.Equal(t, []string{"200 1 1"}, old)
			require.NoError(t, snapshot.Rollback(t.Context()))
			require.NoError(t, poller.Rollback(t.Context()))

			// A file that is cut off is held, and not even an edit's backfill lets a part of it through.
			f.drop(day("2020-01-02", 1000, 60, 4)...)
			assert.Contains(t, f.RefreshFails("p"), `would delete 120 of the 180 rows in the parts that it shrinks, such as "2020-01-02"`)
			state, _, err := status.Stored(t.Context(), f.runtime(), "p")
			require.NoError(t, err)
			assert.Contains(t, state.Holds[0].Reason, "180 rows in the parts")
			configure(", double: 'edition * 2'")
			assert.Contains(t, f.RefreshFails("p"), "would delete 120 of the 180 rows")
			assert.Equal(t, "180 3 3", f.Text(look))
			f.drop(day("2020-01-02", 1000, 179, 5)...)
			assert.EqualValues(t, 1, f.refresh(counts{Updated: 179, Deleted: 1}).Batches)
			assert.Equal(t, "179 5 5", f.Text(look))
			assert.EqualValues(t, 479, f.Int("SELECT count(double) FROM live.t_active"))
		})
	}
}

func TestARunEndsThoughFilesKeepComing(t *testing.T) {
	f := newFixture(t)
	drop := func() { f.drop("id,region,lon,lat", fmt.Sprintf("%[1]d,r%[1]d,1,1", f.files)) }
	drop()
	f.configure("files: '*.csv'", byRegion)
	f.StartWorker()
	f.refresh(counts{Inserted: 1})

	for _, start := range []func() client.WorkflowRun{
		func() client.WorkflowRun {
			return f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
		},
		func() client.WorkflowRun {
			return f.Start("", workflows.Backfill, workflows.BackfillInput{Pipeline: "p"})
		},
	} {
		drop()
		drop()
		drop()
		waiting, before := int64(f.files), f.Text("SELECT caught_up_at::text FROM georefresh.pipeline")
		lock := f.Begin()
		_, err := lock.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)")
		require.NoError(t, err)
		f.Exec(`
			CREATE OR REPLACE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
			CREATE OR REPLACE TRIGGER wait AFTER INSERT ON live.t FOR EACH ROW EXECUTE FUNCTION wait()`)
		run := start()
		f.Eventually("the first file is being applied", func() bool {
			return f.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") > 0
		})
		drop()
		drop()
		require.NoError(t, lock.Rollback(t.Context()))
		_, err = f.Wait(run)
		require.NoError(t, err)
		assert.Equal(t, waiting, f.Int("SELECT count(*) FROM live.t"), "those that came after it began are left to the next")
		assert.EqualValues(t, 1, f.Int(`
			SELECT count(*) FROM georefresh.pipeline p JOIN georefresh.batch b ON b.number = p.last_batch - 2
			WHERE caught_up_at > $1::timestamptz AND caught_up_at < b.applied_at`, before), "it claims no more than that")
		f.refresh(counts{Inserted: 2})
	}
}

func TestARivalRunTakesNoFurtherFile(t *testing.T) {
	f := newFixture(t)
	const header = "id,region,lon,lat"
	f.drop(header, "1,north,1,1")
	f.configure("files: '*.csv'", byRegion)
	f.StartWorker()
	f.refresh(counts{Inserted: 1})

	f.drop(header, "1,north,2,2")
	f.drop(header, "1,north,3,3", "2,north,3,3")
	for range 2 {
		next, err := backlog.Detect(t.Context(), f.pipeline(), pipeline.Run{}, time.Now(), 0)
		require.NoError(t, err)
		assert.Equal(t, 1, next.Keys)
	}
	assert.EqualValues(t, 2, f.refresh(counts{Inserted: 1, Updated: 2}).Batches)
}
