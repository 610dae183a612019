package views

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/workflows"
)

func TestAChangeRefreshesJustItsParcels(t *testing.T) {
	f := setup(t, schema)
	f.start(watched, "")
	require.EqualValues(t, 3, f.after("UPDATE owners SET name = 'Ada' WHERE id = 2", counts{Updated: 3}).CachePurgeCount)
	f.after("UPDATE regions SET name = 'Upper' WHERE code = 'n'; UPDATE parcels SET owner_id = 2 WHERE id = 1", counts{Updated: 6})
	f.after("DELETE FROM tagged WHERE parcel_id = 20; UPDATE tags SET name = 'barn' WHERE id = 1", counts{Updated: 2})
	f.after("INSERT INTO zones VALUES ('z', ST_MakeEnvelope(49, 0, 56, 20, 4326))", counts{Updated: 2})
	f.after("UPDATE zones SET geom = ST_Translate(geom, 50, 0)", counts{Updated: 4})
	// The inner join loses these rows, so the view no longer says whose they were.
	f.after("DELETE FROM owners WHERE id = 9; UPDATE owners SET listed = false WHERE id = 10", counts{Deleted: 6})
	f.after("UPDATE owners SET id = 9 WHERE id = 8", counts{Inserted: 3, Deleted: 3})
	require.Zero(t, f.after("INSERT INTO owners VALUES (99, 'has nothing')", counts{}).Batches)
	f.requireConverged()

	// A parcel moves to an owner who is renamed meanwhile, and another leaves one who is deleted.
	moves := f.open("UPDATE parcels SET owner_id = 4 WHERE id = 7; UPDATE parcels SET owner_id = 6 WHERE id = 13")
	f.after("UPDATE owners SET name = 'Bea' WHERE id = 4; DELETE FROM owners WHERE id = 5", counts{Updated: 3, Deleted: 3})
	require.NoError(t, moves.Commit(t.Context()))
	f.after("", counts{Inserted: 1, Updated: 1})
	f.requireConverged()

	for _, audit := range f.Texts("SELECT tablename FROM pg_tables WHERE tablename ~ '^audit_' AND tablename !~ '_readers$'") {
		require.Zero(t, f.Int("SELECT count(*) FROM georefresh."+audit), audit)
	}
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.spool_chunk"))
}

// Each writer has a table of its own, so that they interleave freely and never wait for each other.
func TestInterleavedTransactionsLoseNothing(t *testing.T) {
	f := setup(t, schema)
	f.start(watched, "batch: {rows: 12}")
	writes := [][]string{
		{"UPDATE parcels SET owner_id = %[2]d WHERE id %% 10 = %[1]d", "UPDATE parcels SET geom = ST_Point(%d * 15, %d, 4326) WHERE id %% 10 = %[2]d"},
		{"DELETE FROM owners WHERE id = %d AND %d > 4", "INSERT INTO owners VALUES (%d, 'o%d', 'n') ON CONFLICT (id) DO UPDATE SET name = excluded.name, region = 's'"},
		{"UPDATE regions SET name = 'r%d' WHERE (code = 'n') = (%d > 4)"},
		{"INSERT INTO tagged VALUES (%d, 1 + %d %% 2) ON CONFLICT DO NOTHING", "DELETE FROM tagged WHERE parcel_id IN (%d, %d)"},
		{"UPDATE tags SET name = 't%d' WHERE id = 1 + %d %% 2"},
		{"INSERT INTO zones VALUES ('z%d', ST_Buffer(ST_Point(%d * 15, 10, 4326), 12)) ON CONFLICT (name) DO UPDATE SET geom = excluded.geom"},
	}
	random, open := rand.New(rand.NewPCG(4, 4)), make([]pgx.Tx, len(writes))
	for round := range 6 {
		for i, choices := range writes {
			if open[i] == nil {
				open[i] = f.Begin()
			}
			for range 3 {
				_, err := open[i].Exec(t.Context(), fmt.Sprintf(choices[random.IntN(len(choices))], random.IntN(10), random.IntN(10)))
				require.NoError(t, err)
			}
			if round == 5 || random.IntN(5) < 2 {
				require.NoError(t, open[i].Commit(t.Context()))
				open[i] = nil
			}
		}
		f.Refresh("p")
		f.requireConverged()
	}
}

func TestOneRowFansOutInBatches(t *testing.T) {
	n, err := strconv.ParseInt(cmp.Or(os.Getenv("GEOREFRESH_TEST_FANOUT"), "1000"), 10, 64)
	require.NoError(t, err)
	f := setup(t, schema+fmt.Sprintf("INSERT INTO parcels SELECT 100 + i, 1, ST_Point(1, i / 1e5, 4326) FROM generate_series(4, %d) i; ANALYZE", n))
	f.start(watched, fmt.Sprintf("batch: {rows: %d}", min(n/4, 10_000)))
	batches := n / min(n/4, 10_000)

	f.Exec("UPDATE owners SET name = 'the state' WHERE id = 1")
	now, err := status.Of(t.Context(), f.runtime(), "p")
	require.NoError(t, err)
	require.Equal(t, min(n, 100_000), now.Lag.Changes)
	dry, err := preview.Run(t.Context(), f.runtime(), "p", func(int64) {})
	require.NoError(t, err)
	require.Equal(t, [2]int64{n, batches}, [2]int64{dry.Updated, dry.Batches})
	result := f.after("", counts{Updated: n})
	require.Equal(t, batches, result.Batches)
	t.Logf("%d keys took %d ms", n, result.ProcessingDurationMS)

	f.Exec("DELETE FROM owners WHERE id = 1")
	dry, err = preview.Run(t.Context(), f.runtime(), "p", func(int64) {})
	require.NoError(t, err)
	require.Equal(t, &preview.Hold{Deletes: n, LayerRows: n + 27}, dry.Held)
	for range 2 {
		require.Contains(t, f.RefreshFails("p"), fmt.Sprintf("delete %d of", n))
		require.Equal(t, n, f.Int("SELECT sum(cardinality(keys)) FROM georefresh.spool_chunk"), "a held change is spooled once")
	}
	_, err = f.pipeline().Decide(t.Context(), "approve")
	require.NoError(t, err)
	f.after("", counts{Deleted: n})
	f.requireConverged()
}

func TestWhatATriggerCannotSeeIsNoticed(t *testing.T) {
	f := setup(t, schema)
	f.start(watched, "")
	for change, says := range map[string]string{
		"TRUNCATE tagged": "public.tagged was truncated",
		"CREATE OR REPLACE VIEW map AS " + f.Text("SELECT replace(pg_get_viewdef('map'), 'o.name', 'upper(o.name)')"): "defined anew",
		"INSERT INTO zones VALUES ('bad', ST_MakeEnvelope(0, 0, 20, 20, 3857)); DELETE FROM zones":                    "mixed SRID",
	} {
		f.Exec(change)
		require.Contains(t, fmt.Sprint(f.Refresh("p").Warnings), says)
		f.requireConverged()
	}

	f.Exec("ALTER TABLE regions RENAME code TO abbreviation; UPDATE regions SET name = 'written all the same'")
	require.Contains(t, f.RefreshFails("p"), `the watched table public.regions has lost its column "code"`)
	f.Exec("ALTER TABLE regions RENAME abbreviation TO code")

	f.Exec("DROP TRIGGER " + f.Text("SELECT tgname FROM pg_trigger WHERE tgrelid = 'owners'::regclass") + " ON owners; UPDATE owners SET name = 'unseen'")
	require.Regexp(t, "on public.owners is missing.*georefresh backfill p", f.RefreshFails("p"))
	f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	f.after("UPDATE owners SET name = 'seen' WHERE id = 1", counts{Updated: 3})
	f.requireConverged()
}

func TestTriggersAreSharedAndRemoved(t *testing.T) {
	const listed = "table: parcels, where: 'owner_id IN (SELECT id FROM owners WHERE listed)', watch: [{table: owners, match: {id: owner_id}}"
	f := setup(t, schema)
	configure := func(more string) {
		f.Configure("p: {source: {" + listed + more + "]}, target: {table: live.map}}\nq: {source: {table: parcels}, target: {table: live.plain}}")
	}
	triggered := func() []string {
		return f.Texts("SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname ~ '^georefresh' ORDER BY 1")
	}
	configure(", " + watchZones)
	f.StartWorker()
	f.Refresh("q")
	f.Refresh("p")
	require.Equal(t, []string{"owners", "parcels", "zones"}, triggered())

	configure("")
	f.Refresh("p")
	require.Equal(t, []string{"owners", "parcels"}, triggered())
	f.after("UPDATE owners SET listed = false WHERE id = 1; DELETE FROM parcels WHERE id = 30", counts{Deleted: 4})

	require.NoError(t, f.pipeline().Remove(t.Context()))
	require.Equal(t, []string{"parcels"}, triggered())
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.spool"))
	require.EqualValues(t, 1, f.Refresh("q").Deleted)
}

func TestAQueryWithACompositeKeyIsFollowed(t *testing.T) {
	f := setup(t, schema+`UPDATE tags SET name = 'a "b", {c}' WHERE id = 1`)
	const query = "SELECT t.name AS tag, p.id, p.geom FROM tags t JOIN tagged ON tag_id = t.id JOIN parcels p ON p.id = parcel_id"
	f.configure("query: '"+query+"', key: [tag, id], where: query.id < 25, watch: ["+
		"{table: tags, columns: [id, name], query: 'SELECT name, parcel_id FROM changed JOIN tagged ON tag_id = id;'}]", "")
	f.StartWorker()
	f.Follow("p")
	f.Exec("UPDATE tags SET name = 'NULL' WHERE id = 1")
	f.Eventually("the tag is renamed", func() bool { return f.Int("SELECT count(*) FROM live.map_active WHERE tag = 'NULL'") == 2 })
	f.RequireSame(query, "TABLE live.map_active")
}

func TestAViewUnderAWhereIsReplaced(t *testing.T) {
	f := setup(t, schema+"CREATE VIEW shown AS SELECT id FROM owners")
	f.start("table: parcels, where: 'owner_id IN (TABLE shown)', watch: [{table: owners, match: {id: owner_id}}]", "")
	f.after("CREATE OR REPLACE VIEW shown AS SELECT id FROM owners WHERE id > 1", counts{Deleted: 3, Unchanged: 27})
}
