package refresh

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	pipelines "github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/workflows"
)

// dump has every relation and trigger, each sequence's value, and each table's row versions.
func (f fixture) dump() []string {
	const ours = "relnamespace::regnamespace::text IN ('public', 'live', 'georefresh') AND relname <> 'spatial_ref_sys'"
	dump := f.Texts(`SELECT oid::regclass::text FROM pg_class WHERE ` + ours + `
		UNION ALL SELECT tgname FROM pg_trigger UNION ALL SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_'
		UNION ALL SELECT concat(sequencename, last_value) FROM pg_sequences ORDER BY 1`)
	for _, table := range f.Texts("SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND " + ours + " ORDER BY oid") {
		dump = append(dump, table+f.Text("SELECT concat(md5(string_agg(concat(ctid, xmin, r), '' ORDER BY ctid))) FROM "+table+" r"))
	}
	return dump
}

func (f fixture) tryDryRun(progress func(int64)) (*preview.Result, error) {
	f.T.Helper()
	c, err := config.Load(f.ConfigFile)
	require.NoError(f.T, err)
	runtime, err := pipelines.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(f.T, err)
	defer runtime.Close()
	return preview.Run(f.T.Context(), runtime, "p", progress)
}

// dryRun requires a dry run to succeed, and to leave no trace.
func (f fixture) dryRun() *preview.Result {
	f.T.Helper()
	before := f.dump()
	result, err := f.tryDryRun(func(int64) {})
	require.NoError(f.T, err)
	require.Equal(f.T, before, f.dump())
	return result
}

// requireForetold holds a dry run against the refresh that follows it.
func (f fixture) requireForetold() *preview.Result {
	f.T.Helper()
	dry, last := f.dryRun(), f.Int("SELECT last_batch FROM georefresh.pipeline")
	got := f.Refresh("p")

	// Going through JSON also holds the names against each other.
	var want workflows.Result
	text, err := json.Marshal(dry)
	require.NoError(f.T, err)
	require.NoError(f.T, json.Unmarshal(text, &want))
	want.LastBatch, want.ProcessingDurationMS, want.Warnings = got.LastBatch, got.ProcessingDurationMS, got.Warnings
	require.Equal(f.T, want, got)
	require.Empty(f.T, dry.Warnings)

	var purged *tile.Set
	f.with(func(_ *pipelines.Runtime, p *pipelines.Pipeline) error {
		purged = tile.NewSet(p.Config.Tiles.Grid())
		for batch := last + 1; batch <= got.LastBatch; batch++ {
			var stored []byte
			err := p.DB.QueryRow(f.T.Context(), "SELECT (SELECT tiles FROM georefresh.outbox WHERE batch = $1)", batch).Scan(&stored)
			if require.NoError(f.T, err); stored != nil {
				set := tile.NewSet(purged.Grid())
				require.NoError(f.T, set.UnmarshalBinary(stored))
				purged.Union(set)
			}
		}
		return nil
	})
	require.Equal(f.T, purged.Count(), dry.Tiles.Count)
	for _, z := range dry.Tiles.Zooms {
		require.Equal(f.T, purged.CountAt(z.Zoom), z.Count, "zoom %d", z.Zoom)
	}
	if !purged.Empty() {
		require.Equal(f.T, purged.Bounds(), *dry.Tiles.Bounds)
	}
	for _, letter := range dry.Sample.Failed {
		require.Equal(f.T, f.letters()[letter.Key.(string)], letter.Reason)
	}
	return dry
}

// mixedEdits is SQL for edits of every kind. They overlap, so a key may come in several batches.
func mixedEdits(random *rand.Rand) string {
	const bowtie = "ST_Translate('SRID=4326;POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))'::geometry, id / 10.0, 0)"
	edits := []string{
		"UPDATE t SET name = name || '+'", "UPDATE t SET name = name", "UPDATE t SET name = 'gone'", "UPDATE t SET name = 'back'",
		"UPDATE t SET note = 'not in the tiles'", "UPDATE t SET note = 'refused'",
		"UPDATE t SET geom = ST_Translate(geom, 0.3, 0.1)", "UPDATE t SET geom = " + bowtie, "UPDATE t SET geom = ST_Point(0, 95, 4326)",
		"UPDATE t SET geom = ST_Buffer(spot(id), 0.5, 8)", "UPDATE t SET geom = NULL", "DELETE FROM t",
		"INSERT INTO t (id, name, geom) SELECT id, 'new', spot(id) FROM generate_series(1, 400) id",
	}
	var sql strings.Builder
	for _, i := range random.Perm(len(edits)) {
		from := random.IntN(200)
		if strings.HasPrefix(edits[i], "INSERT") {
			fmt.Fprintf(&sql, "%s WHERE id %% 9 = %d ON CONFLICT DO NOTHING;", edits[i], from%9)
		} else {
			fmt.Fprintf(&sql, "%s WHERE id BETWEEN %d AND %d;", edits[i], from, from+5+random.IntN(20))
		}
	}
	return sql.String()
}

func TestADryRunForetellsTheRefresh(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, "ALTER TABLE t ADD note text;"+fill(1, 200), source+", where: name <> 'gone'",
			"batch: {rows: 50}", "tiles: {maxzoom: 9, properties: [name]}", "transform: {slow: {vertices: 20}}")
		f.Refresh("p")
		f.Exec("ALTER TABLE live.t ADD CHECK (note <> 'refused'), ADD own serial")

		var sum preview.Result
		for seed := range uint64(3) {
			if seed == 2 { // an open transaction makes a watermark read these rows again in the end
				exec(t, f.Begin(), "SELECT pg_current_xact_id()")
			}
			f.Exec(mixedEdits(rand.New(rand.NewPCG(seed, 3))))
			dry := f.requireForetold()
			require.Greater(t, dry.Batches, int64(1))
			require.Len(t, dry.Sample.Updated, 10)
			sum.Inserted, sum.Deleted, sum.Repaired, sum.RowsFailed = sum.Inserted+dry.Inserted, sum.Deleted+dry.Deleted, sum.Repaired+dry.Repaired, sum.RowsFailed+dry.RowsFailed
		}
		require.NotContains(t, []int64{sum.Inserted, sum.Deleted, sum.Repaired, sum.RowsFailed}, int64(0))
		require.Zero(t, f.requireForetold().Batches)
	})
}

func TestADryRunForetellsBaselines(t *testing.T) {
	f := setup(t, fill(1, 250), byTrigger, "batch: {rows: 100}", "hold: {min_rows: 10}")
	dry := f.dryRun()
	require.Equal(t, &preview.Baseline{Reason: "it has not run yet", Rows: 250}, dry.Baseline)
	require.True(t, dry.Tiles.WholeLayer)
	f.Refresh("p")

	f.configure(byTrigger+", where: id > 20", "batch: {rows: 100}", "hold: {min_rows: 10}")
	dry = f.requireForetold()
	require.Equal(t, &preview.Baseline{Reason: "its definition was edited", Rows: 230, Compared: true}, dry.Baseline)
	require.EqualValues(t, 20, dry.Deleted)

	f.Exec("TRUNCATE t")
	require.Equal(t, &preview.Hold{Deletes: 230, LayerRows: 230}, f.dryRun().Held)
	f.Exec(fill(50, 300))
	dry = f.requireForetold()
	require.Contains(t, dry.Baseline.Reason, "truncated")
	require.Nil(t, dry.Held)

	f.configure(byTrigger, "target: {table: live.t, srid: 3857}")
	dry = f.dryRun()
	require.Equal(t, &preview.Baseline{Reason: "its definition was edited", Rows: 251}, dry.Baseline)
	require.True(t, dry.Tiles.WholeLayer)

	f.configure(byTrigger + ", where: id > 20")
	f.Exec("ALTER TABLE t DISABLE TRIGGER ALL")
	_, err := f.tryDryRun(func(int64) {})
	require.ErrorContains(t, err, f.RefreshFails("p"))
}

func TestADryRunInstallsNoPostGIS(t *testing.T) {
	t.Parallel()
	from, f := testenv.NewDB(t), fixture{Rig: rig.New(t)}
	from.Exec(createT + ";" + fill(1, 5))
	f.Exec("DROP EXTENSION postgis CASCADE")
	f.configure(fmt.Sprintf("%s, database: %q", byTrigger, from.URL))
	require.EqualValues(t, 5, f.dryRun().Baseline.Rows)
}

func TestADryRunForetellsAHoldAndItsDecision(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, fill(1, 100), source+", where: name <> 'gone'", "batch: {rows: 40}", "hold: {min_rows: 10}")
		f.Refresh("p")
		f.Exec("UPDATE t SET name = 'gone' WHERE id <= 60")
		dry := f.dryRun()
		require.Equal(t, &preview.Hold{Deletes: 60, LayerRows: 100}, dry.Held)
		require.EqualValues(t, 60, dry.Deleted)
		f.requireHeld("60 of the layer's 100", 100)

		f.decide("approve")
		dry = f.dryRun()
		require.Nil(t, dry.Held)
		require.EqualValues(t, 60, dry.Deleted)

		f.decide("reject")
		require.EqualValues(t, 60, f.requireForetold().RowsFailed)
		require.Zero(t, f.requireForetold().Batches)
	})
}

func TestADryRunReadsAnAttachedPartition(t *testing.T) {
	f := setup(t, `CREATE TABLE parted (LIKE t INCLUDING ALL) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (100);
		INSERT INTO parted (id, geom) SELECT i, spot(i) FROM generate_series(1, 30) i;`+fill(100, 170), "table: parted", "batch: {rows: 40}")
	f.Refresh("p")
	f.Exec("ALTER TABLE parted ATTACH PARTITION t FOR VALUES FROM (100) TO (200); UPDATE parted SET name = 'new' WHERE id < 10 OR id = 170")
	require.EqualValues(t, 71, f.requireForetold().Inserted)
}

func TestADryRunTakesUpAnInterruptedRun(t *testing.T) {
	f := setup(t, fill(1, 100), byTrigger, "batch: {rows: 40}", "transform: {slow: {vertices: 20}}")
	f.Refresh("p")
	f.Exec(`CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE georefresh.pipeline SET paused = true; RETURN NULL; END';
		CREATE TRIGGER pause AFTER INSERT ON georefresh.batch EXECUTE FUNCTION pause();
		UPDATE t SET geom = ST_Buffer(geom, 0.1) WHERE id <= 5; UPDATE t SET name = 'new' WHERE id > 5`)
	require.EqualValues(t, 1, f.Refresh("p").Batches)
	require.EqualValues(t, 5, f.Int("SELECT count(*) FROM georefresh.queue"))
	f.Exec("UPDATE t SET name = 'newer', geom = spot(id) WHERE id IN (1, 99)")
	waiting := f.dryRun()
	require.True(t, waiting.Paused)

	f.Exec("DROP TRIGGER pause ON georefresh.batch; UPDATE georefresh.pipeline SET paused = false")
	dry := f.requireForetold()
	require.EqualValues(t, 65, dry.Updated)
	require.Equal(t, dry.Updated, waiting.Updated)
}

func TestADryRunAndARefreshDoNotWaitForEachOther(t *testing.T) {
	f := setup(t, fill(1, 100), byTrigger, "batch: {rows: 40}")
	f.Refresh("p")
	f.Exec("UPDATE t SET name = 'new'")

	// This lock stops Apply while it holds the pipeline, and would stop any write to the target.
	tx := f.Begin()
	exec(t, tx, "LOCK live.t, georefresh.outbox_shape IN SHARE MODE")
	run := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	f.Eventually("Apply waits for the lock", func() bool {
		return f.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'") > 0
	})
	dry, err := f.tryDryRun(func(keys int64) {
		if keys == 40 {
			require.NoError(t, tx.Rollback(t.Context()))
			result, err := f.Wait(run)
			require.NoError(t, err)
			require.Equal(t, counts{Batches: 3, Updated: 100}, countsOf(result))
		}
	})
	require.NoError(t, err)
	require.EqualValues(t, 40, dry.Updated)
	require.Nil(t, dry.Baseline, "the changes that the refresh has pruned are no gap")
	require.Len(t, dry.Warnings, 1)
}
