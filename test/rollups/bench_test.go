package rollups

import (
	"cmp"
	"fmt"
	"os"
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
	f.Exec("VACUUM ANALYZE")

	for _, c := range []struct{ name, measures, sql string }{
		{"sums", "", ""},
		{"extremes", ", least: min(amount), most: max(amount)", ", min(amount) AS least, max(amount) AS most"},
	} {
		b.Run(c.name, func(b *testing.B) {
			began := time.Now()
			p, _ := f.adopt(r, "{table: live."+c.name+", regions: {table: counties, columns: [name]}, measures: {n: count(*), total: sum(amount), mean: avg(amount)"+c.measures+"}}")
			fill := time.Since(began)
			f.Exec(`DROP MATERIALIZED VIEW IF EXISTS whole; CREATE MATERIALIZED VIEW whole AS
				SELECT c.id AS region, c.name, count(*) AS n, sum(amount) AS total, avg(amount) AS mean` + c.sql + `, c.geom
				FROM live.t t JOIN counties c ON ST_Intersects(c.geom, t.geom) WHERE t.is_active GROUP BY c.id WITH NO DATA`)

			var upkeep, refresh time.Duration
			for b.Loop() {
				upkeep += applyChanges(b, p, rows)
				began := time.Now()
				require.NoError(b, pg.Write(b.Context(), p.DB, func(tx pgx.Tx) error { return pg.ExecAll(b.Context(), tx, "REFRESH MATERIALIZED VIEW whole") }))
				refresh += time.Since(began)
			}
			const totals = "SELECT region, n, round(total::numeric, 4) FROM "
			f.RequireSame(totals+"whole", totals+"live."+c.name)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(fill.Seconds(), "fill-s")
			b.ReportMetric(upkeep.Seconds()*1000/float64(b.N), "upkeep-ms")
			b.ReportMetric(refresh.Seconds()*1000/float64(b.N), "refresh-ms")
			b.ReportMetric(float64(refresh)/float64(upkeep), "times-cheaper")
		})
	}
}

// applyChanges gives random rows a new amount and another row's place, and returns how long the rollup and the commit took.
func applyChanges(b *testing.B, p *pipeline.Pipeline, rows int) time.Duration {
	ctx := b.Context()
	var began time.Time
	require.NoError(b, p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		require.NoError(b, pg.ExecAll(ctx, tx, sqlc.CreateDelta, fmt.Sprintf(`
			INSERT INTO georefresh_delta (n, key, op, old_active, old_vals, old_geom, new_active, new_vals, new_geom)
			SELECT row_number() OVER (), ARRAY[t.id]::text, 'update', true, ARRAY[t.id::text, t.amount::text], t.geom,
				true, ARRAY[t.id::text, (random() * 100)::text], other.geom
			FROM (
				SELECT id, ceil(random() * %[1]d)::bigint AS other
				FROM (SELECT DISTINCT ceil(random() * %[1]d)::bigint AS id FROM generate_series(1, 2 * %[2]d)) ids ORDER BY random() LIMIT %[2]d
			) drawn JOIN live.t t USING (id) JOIN live.t other ON other.id = drawn.other`, rows, changes)))
		written, err := sqlc.New(tx).RowsToWrite(ctx)
		require.NoError(b, err)
		require.Len(b, written.Updates, changes)
		_, err = tx.Exec(ctx, p.Target.Update(), written.Updates, "benchmark")
		require.NoError(b, err)

		began = time.Now()
		keeper := p.Keeper(tx, now)
		kept, err := rollup.Load(ctx, tx, now)
		require.NoError(b, err)
		if _, _, err := keeper.Screen(ctx, kept[0], p.Target.NewRowsAmong("$1"), written.Updates); err != nil {
			return err
		}
		return keeper.Keep(ctx, p.Target.OldRows(), p.Target.NewRows())
	}))
	return time.Since(began)
}
