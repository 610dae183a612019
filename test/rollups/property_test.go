package rollups

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/georefresh/georefresh/sqlc"
	"github.com/georefresh/georefresh/workflows"
)

//go:embed testdata/oracle.sql
var oracleSQL string

// envSeeds names other seeds to run: one, as in 7, or a range, as in 2-20.
const envSeeds = "GEOREFRESH_TEST_SEEDS"

const validZones = `WITH valid AS MATERIALIZED (
	SELECT code, name, ST_Multi(CASE WHEN ST_IsValid(geom, 0) THEN geom ELSE ST_MakeValid(geom, 'method=structure') END) AS shape FROM zones) `

// oracles has each rollup with the query that it must equal, as text. The last is added later.
var oracles = []struct{ table, keys, query string }{
	{
		"live.by_kind",
		`group_by: {kind: upper(kind), odd: lane % 2 = 1}, measures: {n: count(*), speeds: count(speed), total: sum(speed), mean: avg(speed),
			slowest: min(speed), fastest: max(speed), takings: sum(price), fare: avg(price), waited: sum(wait), usual: avg(wait)}`,
		`SELECT upper(kind), lane % 2 = 1, count(*), count(speed), sum(speed::text::numeric)::float8,
			(sum(speed::text::numeric) * round(1, 400) / nullif(count(speed), 0))::float8,
			min(speed), max(speed), sum(price), avg(price), sum(wait), avg(wait)
		FROM live.t_active GROUP BY 1, 2`,
	},
	{
		"live.total",
		`measures: {n: count(*), people: sum(people), mean: avg(people), ids: sum(id), first: min(at), last_kind: max(kind), busy: count(*) FILTER (WHERE people > 5)}`,
		`SELECT count(*), sum(people), avg(people), sum(id), min(at), max(kind), count(*) FILTER (WHERE people > 5) FROM live.t_active`,
	},
	{
		"live.by_zone",
		`regions: {table: zones, columns: [name]}, time: {column: at, bucket: day, zone: Europe/London}, measures: {n: count(*), most: max(people)}`,
		validZones + `SELECT z.code, date_trunc('day', t.at AT TIME ZONE 'Europe/London') AT TIME ZONE 'Europe/London', z.name, count(*), max(people), z.shape
		FROM live.t_active t LEFT JOIN LATERAL (SELECT * FROM valid WHERE ST_Intersects(shape, ST_PointOnSurface(t.geom)) ORDER BY code LIMIT 1) z ON true
		GROUP BY 1, 2, 3, 6`,
	},
	{
		"live.by_hexagon",
		`grid: {shape: hexagon, size: 300000}, measures: {n: count(*), people: sum(people)}`,
		`SELECT h.i, h.j, count(*), sum(people), (SELECT ST_SetSRID(ST_Hexagon(300000, h.i, h.j), 3857))
		FROM live.t_active t, ST_Transform(ST_PointOnSurface(t.geom), 3857) p
		LEFT JOIN LATERAL (SELECT * FROM ST_HexagonGrid(300000, ST_MakeEnvelope(-2e6, -1e6, 2e6, 2e6, 3857)) WHERE ST_Intersects(geom, p)) h ON true
		GROUP BY 1, 2`,
	},
	{
		"live.by_all",
		`regions: {table: zones, as: zone}, grid: {size: 4.3, srid: 4326}, time: {column: at, bucket: 1h}, group_by: {lane: lane}, measures: {least: min(people)}`,
		validZones + `SELECT (SELECT min(code) FROM valid WHERE ST_Intersects(shape, p)), s.i, s.j, date_trunc('hour', at), lane, min(people),
			ST_SetSRID(ST_Square(4.3, s.i, s.j), 4326)
		FROM live.t_active t, ST_PointOnSurface(t.geom) p
		LEFT JOIN LATERAL (SELECT * FROM ST_SquareGrid(4.3, ST_MakeEnvelope(-15, -15, 15, 15, 4326)) WHERE ST_Intersects(geom, p)) s ON true
		GROUP BY 1, 2, 3, 4, 5`,
	},
}

func TestEveryRollupEqualsGroupByAfterEveryBatch(t *testing.T) {
	t.Parallel()
	from, to, _ := strings.Cut(cmp.Or(os.Getenv(envSeeds), "1"), "-")
	first, err := strconv.ParseUint(from, 10, 64)
	require.NoError(t, err, envSeeds)
	last, err := strconv.ParseUint(cmp.Or(to, from), 10, 64)
	require.NoError(t, err, envSeeds)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Logf("to repeat: %s=%d", envSeeds, seed)
			w := &world{fixture: setup(t, "SELECT"), random: rand.New(rand.NewPCG(seed, 0))}
			w.run()
		})
	}
}

type world struct {
	*fixture
	random *rand.Rand
}

func (w *world) run() {
	w.keys += "\n\tbatch: {rows: 20}"
	w.keep(len(oracles) - 1)
	require.NoError(w.T, w.open(w.ConfigFile).Migrate(w.T.Context()))
	w.Exec(oracleSQL)
	w.expect(len(oracles) - 1)
	w.write(150)
	w.StartWorker()
	w.refresh()
	stop := w.read()

	events := []func(){w.moveZones, w.moveZones, w.loseExtremes, w.backfill, w.rollBack, w.addRollup}
	w.random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for _, event := range events {
		event()
		w.write(25)
		w.refresh()
	}
	require.False(w.T, w.Verify(workflows.VerifyInput{Pipeline: "p"}).Drifting)
	w.Exec("DELETE FROM t")
	w.refresh()
	stop()

	require.Zero(w.T, w.Int("SELECT count(*) FROM georefresh.dead_letter"))
	w.Exec("UPDATE live.total SET busy = 1")
	require.Equal(w.T, []string{"live.total"}, w.Texts("SELECT name FROM want w WHERE difference(w) IS NOT NULL"), "the oracle must be able to fail")
	require.Equal(w.T, w.Int("SELECT max(last_batch) FROM georefresh.pipeline WHERE name = 'p'"), w.Int("SELECT count(DISTINCT batch) FROM checked"))
	require.Subset(w.T, w.Texts("SELECT kind FROM checked"), []string{sqlc.KindLoad, sqlc.KindRefresh, sqlc.KindBackfill, sqlc.KindRollback})
	for _, ledger := range w.Texts(`SELECT oid::regclass FROM pg_class WHERE relname ~ '^rollup_\d+_(groups|values\d+)$'`) {
		require.Zero(w.T, w.Int("SELECT count(*) FROM "+ledger), "%s keeps a trace of rows that are gone", ledger)
	}
}

func (w *world) keep(n int) {
	var rollups []string
	for _, o := range oracles[:n] {
		rollups = append(rollups, "{table: "+o.table+", "+o.keys+"}")
	}
	w.configure(rollups...)
}

func (w *world) expect(n int) {
	for _, o := range oracles[:n] {
		w.Exec("INSERT INTO want VALUES ($1, $2) ON CONFLICT DO NOTHING", o.table, o.query)
	}
}

func (w *world) refresh() {
	w.T.Helper()
	require.Empty(w.T, w.Refresh("p").Warnings)
	require.Empty(w.T, w.Texts(`
		SELECT format('%s after batch %s (%s): %s', name, batch, kind, difference) FROM checked WHERE difference IS NOT NULL
		UNION ALL SELECT name || ' after the run: ' || d FROM want w, difference(w) d WHERE d IS NOT NULL LIMIT 3`))
}

// read holds features against totals from another session until it is stopped.
func (w *world) read() (stop func()) {
	ctx, cancel := context.WithCancel(w.T.Context())
	var reader errgroup.Group
	reads := 0
	reader.Go(func() error {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			var features, total, zoned int64
			err := w.Pool.QueryRow(w.T.Context(), `SELECT (SELECT count(*) FROM live.t_active), (SELECT n FROM live.total),
				(SELECT coalesce(sum(n), 0) FROM live.by_zone)`).Scan(&features, &total, &zoned)
			if err != nil || features != total || features != zoned {
				return cmp.Or(err, fmt.Errorf("a reader saw %d features, a total of %d and %d by zone", features, total, zoned))
			}
			reads++
		}
		return nil
	})
	return func() {
		cancel()
		require.NoError(w.T, reader.Wait())
		require.Positive(w.T, reads)
	}
}

func (w *world) pick(values ...string) string { return values[w.random.IntN(len(values))] }

// value returns SQL for one of a column's values. There are few, so that rows share them.
func (w *world) value(column string) string {
	if w.random.IntN(8) == 0 {
		return "NULL"
	}
	switch column {
	case "kind":
		return w.pick(`'bus'`, `'Bus'`, `'tram'`, `''`, `'a,"b" (c)\'`)
	case "at": // round the night when London's clocks go back
		return fmt.Sprintf("timestamptz '2024-10-26 22:30Z' + interval '%d minutes'", 45*w.random.IntN(5)+24*60*w.random.IntN(2))
	case "speed":
		if w.random.IntN(5) == 0 {
			return w.pick("'NaN'", "'Infinity'", "'-Infinity'", "1e300", "-1e300", "1e-300")
		}
		return fmt.Sprint(w.random.NormFloat64() * 100)
	case "price":
		return w.pick("1", "2.5", "-0.125", "7.000000000000000000001", "1e30", "3.10", "'NaN'", "12", "0")
	case "wait":
		return w.pick("'1 month'", "'-3 days'", "'90 minutes 0.25 seconds'", "'1 year 2 days -5 hours'", "'-1.5 seconds'")
	case "geom": // whole degrees lie on the zones' borders
		x, y := 1+w.random.IntN(11), 1+w.random.IntN(9)
		return w.pick(fmt.Sprintf("ST_Point(%d, %d, 4326)", x, y), fmt.Sprintf("ST_Point(%d, %[1]d, 4326)", y),
			fmt.Sprintf("ST_Point(%v, %v, 4326)", 24*w.random.Float64()-12, 15*w.random.Float64()-5),
			fmt.Sprintf("ST_Expand(ST_Point(%d, %d, 4326), 1.5)", x, y), "'SRID=4326;POINT EMPTY'")
	}
	return strconv.Itoa(w.random.IntN(9) - 1)
}

func (w *world) write(changes int) {
	columns := []string{"kind", "lane", "at", "people", "speed", "price", "wait", "geom"}
	var sql strings.Builder
	for range changes {
		id := w.random.IntN(70)
		switch column := w.pick(columns...); w.random.IntN(5) {
		case 0:
			fmt.Fprintf(&sql, "DELETE FROM t WHERE id = %d;", id)
		case 1, 2:
			fmt.Fprintf(&sql, "UPDATE t SET %s = %s WHERE id = %d;", column, w.value(column), id)
		default:
			fmt.Fprintf(&sql, "DELETE FROM t WHERE id = %d; INSERT INTO t VALUES (%[1]d", id)
			for _, column := range columns {
				sql.WriteString(", " + w.value(column))
			}
			sql.WriteString(");")
		}
	}
	w.Exec(sql.String())
}

func (w *world) moveZones() {
	w.Exec(fmt.Sprintf(`UPDATE zones SET geom = ST_Translate(geom, %s, %s) WHERE code = %s;
		UPDATE zones SET name = name || '!' WHERE code = %s;
		DELETE FROM zones WHERE code = %s;
		INSERT INTO zones VALUES (%s, 'new', ST_Expand(ST_Point(%d, %d, 4326), 2)) ON CONFLICT DO NOTHING`,
		w.pick("-2", "0.5", "1"), w.pick("-1", "0", "2"), w.pick("'a'", "'b'", "'c'"), w.pick("'b'", "'c'"),
		w.pick("'a'", "'d'", "'e'"), w.pick("'0'", "'e'"), w.random.IntN(10), w.random.IntN(10)))
}

func (w *world) loseExtremes() {
	w.Exec(`DELETE FROM t WHERE people = (SELECT max(people) FROM t) OR at = (SELECT min(at) FROM t);
		UPDATE t SET speed = 0.1 WHERE speed NOT BETWEEN -150 AND 150; UPDATE t SET price = 1 WHERE price = 'NaN' OR scale(price) > 1`)
}

func (w *world) backfill() {
	w.write(25)
	w.Backfill(workflows.BackfillInput{Pipeline: "p", Where: w.pick("", "id % 2 = 0")})
	require.NotContains(w.T, w.Log(), "rollups have drifted")
}

func (w *world) rollBack() {
	to := w.Int("SELECT last_batch FROM georefresh.pipeline WHERE name = 'p'")
	w.write(25)
	w.refresh()
	_, err := w.Wait(w.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &to}))
	require.NoError(w.T, err)
	require.NoError(w.T, w.open(w.ConfigFile).SetPaused(w.T.Context(), "p", false))
}

func (w *world) addRollup() {
	w.keep(len(oracles))
	w.expect(len(oracles))
}
