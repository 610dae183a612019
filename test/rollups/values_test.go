package rollups

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rollup"
	"github.com/georefresh/georefresh/sqlc"
)

const odd = `
	CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
	CREATE TABLE t (id integer PRIMARY KEY, "Na""me" text, d float8, r real, x numeric, span interval, tags text[], doc json, at timestamptz, day date, geom geography);
	CREATE SCHEMA live;
	CREATE TABLE live.t (LIKE t);
	ALTER TABLE live.t ALTER "Na""me" TYPE text COLLATE blind;`

// change runs a statement on the target, and hands the rows that it returns to the rollups as those that went or came.
func (f *fixture) change(p *pipeline.Pipeline, went bool, statement string) {
	f.T.Helper()
	require.NoError(f.T, p.Locked(f.T.Context(), func(tx pgx.Tx, now sqlc.Pipeline) error {
		err := pg.ExecAll(f.T.Context(), tx, "CREATE TEMPORARY TABLE changed (LIKE t) ON COMMIT DROP",
			"WITH c AS ("+statement+` RETURNING id, "Na""me", d, r, x, span, tags, doc, at, day, geom) INSERT INTO changed TABLE c`)
		if err != nil {
			return err
		} else if went {
			return p.Keeper(tx, now).Keep(f.T.Context(), "TABLE changed", "")
		}
		return p.Keeper(tx, now).Keep(f.T.Context(), "", "TABLE changed")
	}))
	drifts, _, err := p.CompareRollups(f.T.Context())
	require.NoError(f.T, err)
	require.Empty(f.T, rollup.Drifting(drifts))
}

func TestValuesAtTheirLimits(t *testing.T) {
	t.Parallel()
	f := setup(t, odd)
	f.configure()
	p, _ := f.adopt(f.open(f.ConfigFile),
		`{table: live.sums, measures: {d: sum(d), mean: avg(d), r: sum(r), x: sum(x), span: sum(span), docs: count(doc)}}`,
		`{table: live."Odd ""one""", group_by: {"Na\"me": '"Na""me" -- a comment', x: x, tags: tags}, measures: {n: count(*)}}`,
		`{table: live.times, time: {column: at, bucket: 6h, zone: Europe/London}, group_by: {day: "at::date"}, measures: {n: count(*)}}`,
		`{table: live.weeks, time: {column: day, bucket: 7d, as: week}, grid: {size: 1000}, measures: {n: count(*)}}`)
	add := func(rows string) { t.Helper(); f.change(p, false, "INSERT INTO live.t "+rows) }
	remove := func(where string) { t.Helper(); f.change(p, true, "DELETE FROM live.t WHERE "+where) }
	sums := func() string { return f.Text("SELECT s FROM live.sums s") }
	require.Equal(t, "d double precision, mean double precision, r real, x numeric, span interval, docs bigint", f.columns("live.sums"))
	require.Equal(t, "(,,,,,0)", sums())

	add("(id, d, r, x, span, doc) VALUES (1, 0.1, 0.5, 1.5, '1 day', '{}'), (2, 0.2, 0.25, 2, '24 hours', NULL)")
	const plain = `(0.3,0.15,0.75,3.5,"1 day 24:00:00",1)`
	require.Equal(t, plain, sums())
	add("(id, d, r, x, span) VALUES (3, 1.5e308, 3e38, 0.00001, '2000000000 days'), (4, 1.5e308, 3e38, 'Infinity', '2000000000 days')")
	require.Equal(t, "(Infinity,7.5e+307,Infinity,Infinity,,1)", sums())
	remove("id > 2")
	require.Equal(t, plain, sums())
	remove("true")
	add("(id, d) VALUES (1, 5e-324), (2, 0), (3, '-0')")
	require.Equal(t, "(5e-324,0,,,,0)", sums())
	remove("true")

	// Values that are equal make one group, however they are spelt, and a NULL array is no empty one.
	add(`(id, "Na""me", x, tags) VALUES (1, 'Bus', 1.0, '{}')`)
	add(`(id, "Na""me", x, tags) VALUES (2, 'BUS', 1.00, '{}'), (3, 'bus', 1, NULL), (4, NULL, NULL, '{NULL}')`)
	remove("id = 1")
	require.ElementsMatch(t, []string{"(Bus,1.0,{},1)", "(bus,1,,1)", "(,,{NULL},1)"}, f.Texts(`SELECT o FROM live."Odd ""one""" o`))
	remove("true")

	// Long buckets follow the clock on the wall, here on the day when that goes forward.
	add(`(id, at, day, geom) VALUES (1, '2024-03-31 04:59Z', '2024-03-31', 'POINT(-0.001 0.01)'), (2, '2024-03-31 05:00Z', '2024-04-01', NULL), (3, 'infinity', NULL, NULL)`)
	require.Equal(t, []string{"2024-03-31 00:00:00", "2024-03-31 05:00:00", "infinity"}, f.Texts("SELECT bucket AT TIME ZONE 'UTC' FROM live.times ORDER BY 1"))
	require.Equal(t, []string{"-1 1 2024-03-25", "2024-04-01", ""}, f.Texts("SELECT concat_ws(' ', cell_i, cell_j, week::date) FROM live.weeks ORDER BY week"))
}

func TestLosingAMaximumScansNothing(t *testing.T) {
	t.Parallel()
	f := setup(t, `CREATE TABLE t (id integer PRIMARY KEY, a integer, b integer, geom geometry);
		CREATE SCHEMA live; CREATE TABLE live.t (LIKE t INCLUDING ALL);
		INSERT INTO live.t SELECT i, nullif(i % 2, 0), i % 4000 FROM generate_series(1, 8000) i`)
	f.configure()
	p, _ := f.adopt(f.open(f.ConfigFile), "{table: live.r, group_by: {a: a, b: b}, measures: {most: max(id)}}")
	require.NoError(t, p.Locked(t.Context(), func(tx pgx.Tx, now sqlc.Pipeline) error {
		const read = `SELECT sum(seq_tup_read + idx_tup_fetch)::bigint FROM pg_stat_xact_user_tables WHERE schemaname = 'live' OR relname LIKE 'rollup\_%'`
		var before, after int64
		require.NoError(t, tx.QueryRow(t.Context(), read).Scan(&before))
		require.NoError(t, p.Keeper(tx, now).Keep(t.Context(), p.Target.ActiveRows()+" AND id IN (7998, 7999)", ""))
		require.NoError(t, tx.QueryRow(t.Context(), read).Scan(&after))
		require.Less(t, after-before, int64(30))
		return nil
	}))
	require.Equal(t, []string{"3998", "3999"}, f.Texts("SELECT most FROM live.r WHERE b > 3997 ORDER BY b"))
}

func TestWhatCannotBeKeptIsRefused(t *testing.T) {
	t.Parallel()
	f := setup(t, odd+"CREATE FUNCTION looked_up(integer) RETURNS integer STABLE RETURN 1; CREATE TABLE loose (a int, geom geometry)")
	f.configure()
	r := f.open(f.ConfigFile)
	f.adopt(r, `{table: live.r, group_by: {a: "to_char(at, 'YYYY') || id", b: "'today' = id::text", c: at + span > day}, measures: {n: count(*)}}`)
	group := func(sql string) string { return fmt.Sprintf("group_by: {g: %q}, measures: {n: count(*)}", sql) }
	for keys, says := range map[string]string{
		group("random() < 0.5"):                                    "calls random()",
		group("at > now()"):                                        "calls now()",
		group("age(at)"):                                           "calls age()",
		group("day = current_date"):                                "depends on the time",
		group("at > 'yesterday'"):                                  "depends on the time",
		group("looked_up(id)"):                                     "calls looked_up()",
		group("(SELECT max(a) FROM loose)"):                        "has a subquery",
		group("unnest(tags)"):                                      "several values",
		group("rank() OVER ()"):                                    "window function",
		group("doc"):                                               "ordering operator for type json",
		group("nothing"):                                           `column "nothing" does not exist`,
		"measures: {n: sum(max(id))}":                              "has an aggregate",
		"measures: {n: sum(x::money)}":                             "cast it to numeric",
		"measures: {n: count(*) FILTER (WHERE at < now())}":        "calls now()",
		"time: {column: id, bucket: day}, measures: {n: max(id)}":  "no date or timestamp",
		"grid: {size: 1, srid: 999}, measures: {n: max(id)}":       "no SRID 999",
		"regions: {table: nowhere}, measures: {n: max(id)}":        "do not exist",
		"regions: {table: loose}, measures: {n: max(id)}":          "no primary key",
		"regions: {table: loose, key: b}, measures: {n: count(*)}": `no column "b"`,
	} {
		f.configure("{table: live.r, " + keys + "}")
		_, _, err := f.tend(r)
		require.ErrorContains(t, err, says, keys)
		require.True(t, fault.IsPermanent(err), keys)
	}
}
