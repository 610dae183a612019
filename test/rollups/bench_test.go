package rollups

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rollup"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	envRows = "GEOREFRESH_TEST_ROLLUP_ROWS"
	changes = 1000
)

// The points are spread evenly over the counties, so that a batch touches as many groups as it can.
const pointsInCounties = `
	CREATE TABLE counties AS SELECT id, properties ->> 'name' AS name, ST_MakeValid(ST_SetSRID(geom, 4326), 'method=structure') AS geom FROM raw;
	DELETE FROM counties WHERE geom IS NULL OR ST_IsEmpty(geom);
	ALTER TABLE counties ADD PRIMARY KEY (id);
	CREATE INDEX ON counties USING gist (geom);
	CREATE TABLE t (id bigint PRIMARY KEY, amount float8, geom geometry(Point, 4326));
	CREATE SCHEMA live;
	CREATE TABLE live.t (LIKE t INCLUDING ALL);
	SELECT setseed(0.5);
	INSERT INTO live.t SELECT row_number() OVER (ORDER BY random()), random() * 100, point.geom
	FROM counties, ST_Dump(ST_GeneratePoints(geom, 1 + %[1]d / 3000, 1)) point LIMIT %[1]d;
	CREATE INDEX ON live.t USING gist (geom)`

// BenchmarkByRegion holds all that Apply does for a rollup against REFRESH MATERIALIZED VIEW of the plain join.
func BenchmarkByRegion(b *testing.B) {
	rows, err := strconv.Atoi(cmp.Or(os.Getenv(envRows), "100000"))
	require.NoError(b, err, envRows)
	f := setup(b, "SELECT")
	f.LoadGeoJSONL("raw", "../../internal/demo/data/counties-2017a.geojsonl.gz")
	f.Exec(fmt.Sprintf(pointsInCounties, rows))
	f.configure()
	r := f.open(f.ConfigFile)
	f.adopt(r)

	for _, c := range []struct{ name, measures, sql string }{
		{"sums", "", ""},
		{"extremes", ", least: min(amount), most: max(amount)", ", min(amount) AS least, max(amount) AS most"},
	} {
		began := time.Now()
		p, _ := f.adopt(r, "{table: live."+c.name+", regions: {table: counties, columns: [name]}, measures: {n: count(*), total: sum(amount), mean: avg(amount)"+c.measures+"}}")
		fill := time.Since(began)
		f.Exec(`DROP MATERIALIZED VIEW IF EXISTS whole; CREATE MATERIALIZED VIEW whole AS
			SELECT c.id AS region, c.name, count(*) AS n, sum(amount) AS total, avg(amount) AS mean` + c.sql + `, c.geom
			FROM live.t t JOIN counties c ON ST_Intersects(c.geom, t.geom) WHERE t.is_active GROUP BY c.id WITH NO DATA`)
		f.Exec("VACUUM ANALYZE")

		// In a mix, the four kinds of change are equally common. Moves alone are the worst case, since each touches two groups.
		for _, load := range []struct{ name, kind string }{{"mix", "(ARRAY['insert', 'delete', 'move', 'edit'])[n % 4 + 1]"}, {"moves", "'move'::text"}} {
			b.Run(c.name+"/"+load.name, func(b *testing.B) {
				var upkeep, refresh time.Duration
				for b.Loop() {
					upkeep += applyChanges(b, p, rows, load.kind)
					began := time.Now()
					require.NoError(b, pg.Write(b.Context(), p.DB, func(tx pgx.Tx) error { return pg.ExecAll(b.Context(), tx, "REFRESH MATERIALIZED VIEW whole") }))
					refresh += time.Since(began)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(fill.Seconds(), "fill-s")
				b.ReportMetric(upkeep.Seconds()*1000/float64(b.N), "upkeep-ms")
				b.ReportMetric(refresh.Seconds()*1000/float64(b.N), "refresh-ms")
				b.ReportMetric(float64(refresh)/float64(upkeep), "times-cheaper")
			})
		}
		// The plain join counts a point twice where two counties overlap, so it agrees only nearly.
		f.Exec("REFRESH MATERIALIZED VIEW whole")
		require.InEpsilon(b, f.Int("SELECT sum(n)::bigint FROM whole"), f.Int("SELECT sum(n)::bigint FROM live."+c.name), 0.001)
		drifts, _, err := p.CompareRollups(b.Context())
		require.NoError(b, err)
		require.Empty(b, rollup.Drifting(drifts))
	}
}

// drawChanges fills the delta. A row gets a new amount, and unless it is only edited, the place of a random other row.
const drawChanges = `
	WITH drawn AS (
		SELECT row_number() OVER () AS n, t.*, ceil(random() * %[1]d)::bigint AS other
		FROM (SELECT id FROM (SELECT DISTINCT ceil(random() * %[1]d)::bigint FROM generate_series(1, 3 * %[2]d)) ids(id) ORDER BY random()) ids,
			LATERAL (SELECT * FROM live.t WHERE id = ids.id AND is_active LIMIT 1) t LIMIT %[2]d
	), changes AS (
		SELECT *, CASE kind WHEN 'insert' THEN (SELECT max(id) FROM live.t) + n ELSE id END AS new_id FROM drawn, LATERAL (SELECT %[3]s) k(kind))
	INSERT INTO georefresh_delta (n, key, op, old_active, old_vals, old_geom, new_active, new_vals, new_geom)
	SELECT n, ARRAY[new_id]::text, CASE WHEN kind IN ('insert', 'delete') THEN kind ELSE 'update' END,
		nullif(kind <> 'insert', false), ARRAY[id::text, amount::text], geom, kind <> 'delete', ARRAY[new_id::text, (random() * 100)::text],
		CASE WHEN kind IN ('insert', 'move') THEN (SELECT geom FROM live.t WHERE id = other) ELSE geom END
	FROM changes`

// applyChanges writes a batch to the target, and returns how long the rollup, its outbox and the commit took.
func applyChanges(b *testing.B, p *pipeline.Pipeline, rows int, kind string) time.Duration {
	ctx := b.Context()
	var began time.Time
	require.NoError(b, p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		require.NoError(b, pg.ExecAll(ctx, tx, sqlc.CreateDelta, fmt.Sprintf(drawChanges, rows, changes, kind)))
		written, err := sqlc.New(tx).RowsToWrite(ctx)
		require.NoError(b, err)
		updates := slices.Concat(written.Updates, written.Retires)
		require.Equal(b, changes, len(updates)+len(written.Inserts))
		_, err = tx.Exec(ctx, p.Target.Update(), updates, "benchmark")
		require.NoError(b, err)
		_, err = tx.Exec(ctx, p.Target.Insert(), written.Inserts, "benchmark")
		require.NoError(b, err)

		began = time.Now()
		keeper := p.Keeper(tx, now)
		kept, err := rollup.Load(ctx, tx, now)
		require.NoError(b, err)
		if _, _, err := keeper.Screen(ctx, kept[0], p.Target.NewRowsAmong("$1"), slices.Concat(written.Updates, written.Inserts)); err != nil {
			return err
		}
		return keeper.Keep(ctx, p.Target.OldRows(), p.Target.NewRows())
	}))
	return time.Since(began)
}
