package refresh

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// direct is a column for a target, which tells the rows that have come past the stage.
const direct = "direct boolean DEFAULT (current_query() LIKE '%georefresh_plain%')"

const awkward = `
	CREATE TYPE mood AS ENUM ('calm', 'wild');
	CREATE TABLE t (
		zone text, id numeric, name text, code char(4), ratio float8, seen timestamptz, tags text[], doc json, raw bytea, mood mood,
		is_active boolean, geom geometry, UNIQUE (zone, id));
	INSERT INTO t SELECT 'z "' || i % 3, i * 1.0, (ARRAY[E'a\tb\\N', 'NULL', '', NULL, 'żółć {,}'])[i % 5 + 1], 'x ',
		(ARRAY['NaN', '-0', '0.1', 'Infinity'])[i % 4 + 1]::float8, '2020-02-29 12:00:00.000001+03', '[0:1]={NULL,"a,b"}', '{"b": 1,  "a": 2}', '\x00ff', 'wild',
		nullif(i % 13 <> 0, i % 7 = 0), ST_Buffer(ST_Point(i, 10, 4326), 0.3, 2)
	FROM generate_series(1, 60) i;
	UPDATE t SET geom = shape::geometry FROM (VALUES
		(2, 'SRID=4326;POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))'), (3, NULL), (4, 'SRID=4326;POLYGON EMPTY'), (5, 'POLYGON((0 0, 1 0, 1 1, 0 0))'),
		(6, 'SRID=3857;POLYGON((0 0, 9 0, 9 9, 0 0))'), (8, 'SRID=4326;POLYGON((0 0, 1 0, 1 95, 0 0))'),
		(9, 'SRID=4326;MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))')) v(n, shape) WHERE id = n;
	UPDATE t SET geom = ST_Point('NaN', 'NaN', 4326) WHERE id = 10;
	UPDATE t SET geom = ST_Buffer(ST_Point(0, 0, 4326), 1, 40) WHERE id = 11;
	UPDATE t SET zone = NULL WHERE id = 12`

// A source under another URL counts as another database, and takes the way through the worker.
func TestDirectLoadGivesWhatTheGeneralOneDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sql, source, target, transform, columns string
		// declined is set where a range must fall back.
		declined bool
	}{
		"as it is": {columns: "geom geometry(MultiPolygon, 4326)"},
		"reshaped": {
			source: `where: "id <> 20", srid: 4326`, target: "srid: 3857, deletes: hard", columns: "geom geometry(Polygon, 3857), third numeric(6, 2)",
			transform: "expressions: {third: id / 3}, extent: [-10, -10, 55, 20]",
		},
		"a row is refused": {columns: "geom geography, CHECK (id <> 29)", declined: true},
		"a key is repeated": {
			sql:     "CREATE TABLE heir () INHERITS (t); INSERT INTO heir (zone, id) SELECT zone, id FROM t WHERE id = 29",
			columns: "geom geometry", declined: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Exec(awkward + ";" + c.sql)
			var pipelines string
			for name, url := range map[string]string{"near": r.URL, "far": r.URL + "&application_name=far"} {
				r.Exec(fmt.Sprintf(`CREATE TABLE %s (
					zone text, id numeric, name varchar(20), code char(4), ratio real, seen timestamptz(3), tags text[], doc jsonb, raw bytea, mood text,
					%s, %s, PRIMARY KEY (zone, id))`, name, c.columns, direct))
				pipelines += fmt.Sprintf("%[1]s:\n\tsource: {table: t, key: [zone, id], database: %[2]q, %[3]s}\n\ttarget: {table: %[1]s, %[4]s}\n"+
					"\ttransform: {slow: {vertices: 100}, %[5]s}\n\tbatch: {rows: 20}\n\tbackfill: {parallel: 2}\n", name, url, c.source, c.target, c.transform)
			}
			r.Configure(pipelines)
			r.StartWorker()

			near, far := r.Refresh("near"), r.Refresh("far")
			near.Pipeline, near.ProcessingDurationMS, near.Warnings = far.Pipeline, far.ProcessingDurationMS, far.Warnings
			require.Equal(t, far, near)
			require.Positive(t, near.RowsFailed)
			// The bow tie is repaired into two parts, which a column of single polygons refuses.
			require.Equal(t, !strings.Contains(c.columns, "(Polygon"), near.Repaired > 0)
			for _, query := range []string{
				"SELECT to_jsonb(r) - 'batch_id' - 'direct', geom::bytea FROM LAYER r",
				"SELECT active_rows, stored_rows, checksum FROM georefresh.pipeline WHERE name = 'LAYER'",
				"SELECT key, replace(reason, 'LAYER', ''), payload, geom FROM georefresh.dead_letter JOIN georefresh.pipeline p ON p.id = pipeline_id WHERE name = 'LAYER'",
				"SELECT kind, inserted, clean, quarantined, smoke_failure FROM georefresh.batch JOIN georefresh.pipeline p ON p.id = pipeline_id WHERE name = 'LAYER'",
			} {
				r.RequireSame(strings.ReplaceAll(query, "LAYER", "far"), strings.ReplaceAll(query, "LAYER", "near"))
			}
			require.Zero(t, r.Int("SELECT count(*) FROM far WHERE direct"))
			require.Greater(t, r.Int("SELECT count(*) FROM near WHERE direct"), int64(20))
			require.Equal(t, c.declined, strings.Contains(r.Log(), "goes on through Transform"), r.Log())
		})
	}
}

func TestFirstLoadClearsTheLettersOfAnEarlierOne(t *testing.T) {
	f := setup(t, "INSERT INTO t (id, geom) VALUES (1, ST_Point(0, 95, 4326))", byTrigger)
	f.refresh(counts{Batches: 1, Failed: 1})
	f.Exec("TRUNCATE t;" + fill(1, 2))
	f.refresh(counts{Batches: 1, Inserted: 2})
	require.Equal(t, []string{"load", "load"}, f.Texts("SELECT kind FROM georefresh.batch"))
	require.Empty(t, f.letters())
}

func TestDirectLoadNoticesThatWhatItsFilterReadsIsReloaded(t *testing.T) {
	f := setup(t, fill(1, 3)+`
		CREATE TABLE shown AS SELECT id FROM t;
		CREATE FUNCTION is_shown(i bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS 'BEGIN RETURN i IN (TABLE shown); END';
		CREATE FUNCTION pass() RETURNS boolean LANGUAGE plpgsql COST 1 AS $$ BEGIN
			IF current_query() LIKE '%georefresh_plain%' THEN PERFORM pg_advisory_xact_lock(1); END IF;
			RETURN true;
		END $$`, byTrigger+", where: pass() AND is_shown(id)")
	reload := f.Begin()
	exec(t, reload, "SELECT pg_advisory_xact_lock(1)")
	run := f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	f.Eventually("the load has its snapshot", func() bool {
		return f.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") > 0
	})
	exec(t, reload, "TRUNCATE shown; INSERT INTO shown SELECT id FROM t")
	require.NoError(t, reload.Commit(t.Context()))

	_, err := f.Wait(run)
	require.NoError(t, err)
	f.requireConverged()
}

func TestRangesKeepToBothLimitsOfABatch(t *testing.T) {
	f := setup(t, fill(1, 14)+"UPDATE t SET name = repeat('x', 600) WHERE id BETWEEN 5 AND 7", byTrigger, "batch: {rows: 4, bytes: 1000}", "backfill: {parallel: 1}")
	f.Refresh("p")
	require.Equal(t, []string{"4", "1", "1", "4", "4"}, f.Texts("SELECT inserted FROM georefresh.batch ORDER BY number"))
	f.requireConverged()
}
