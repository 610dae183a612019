package schema

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

func TestWideningKeepsValuesAndNarrowingStops(t *testing.T) {
	f := setup(t, "ALTER TABLE t ADD price numeric(4,1) DEFAULT 1.5, ADD ratio real DEFAULT 0.5, ADD exact float8 DEFAULT 0.1::float8 + 0.2, ADD day date DEFAULT '2020-01-02'")
	f.Refresh("p")
	f.Exec("DELETE FROM t WHERE id = 3")
	f.Refresh("p")

	f.Exec(`ALTER TABLE t ALTER id TYPE numeric, ALTER price TYPE numeric(9,3), ALTER ratio TYPE float8, ALTER exact TYPE numeric USING exact::text::numeric,
			ALTER day TYPE timestamp, ALTER geom TYPE geometry(Geometry, 4326);
		INSERT INTO t VALUES (1.5, 'new', 'SRID=4326;LINESTRING(0 0,1 1)', 12345.678)`)
	result := f.Refresh("p")
	require.Equal(t, []int64{1, 0, 2, 0}, []int64{result.Inserted, result.Updated, result.Unchanged, result.RowsFailed})
	f.requireCopied("*")
	require.Equal(t, `(1.500,0.5,0.30000000000000004,"2020-01-02 00:00:00","POINT(3 3)")`,
		f.Text("SELECT (price, ratio, exact, day, ST_AsText(geom)) FROM live.t WHERE id = 3"), "a deleted row is never read again")
	require.EqualValues(t, 1, f.Int("SELECT count(*) FROM georefresh.batch WHERE kind = 'purge'"))

	f.configure("table: t", "on_schema_change: add")
	f.Exec("ALTER TABLE t ALTER price TYPE numeric(9,1), ALTER name TYPE text, ADD kind text; UPDATE t SET name = 'x'")
	const says = `the column "price" of the source table public.t has changed from numeric(9,3) to numeric(9,1); change it back, or run`
	_, err := f.dryRun()
	require.ErrorContains(t, err, says)
	require.Contains(t, f.RefreshFails("p"), says)
	require.Equal(t, "character varying(4)", f.targetType("name"))
	require.Equal(t, "n1", f.Text("SELECT name FROM live.t WHERE id = 1"))
}

func TestTheUsersTableIsWidenedOrItsOwnerAsked(t *testing.T) {
	t.Parallel()
	f := fixture{rig.New(t)}
	var role string
	role, f.DatabaseURL = f.NewRole()
	f.Exec(`
		CREATE TABLE t (id integer PRIMARY KEY, name varchar(4), rank smallint, geom geometry);
		INSERT INTO t VALUES (1, 'a', 1, ST_Point(1, 1, 4326));
		CREATE SCHEMA live; CREATE SCHEMA georefresh;
		CREATE TABLE live.t (LIKE t INCLUDING ALL, is_active boolean, batch_id text);
		ALTER TABLE live.t ALTER rank TYPE bigint;
		GRANT ALL ON SCHEMA live, georefresh TO PUBLIC; GRANT ALL ON live.t TO PUBLIC`)
	f.configure("table: t, database: '" + f.URL + "', capture: snapshot")
	f.StartWorker()
	f.Refresh("p")

	f.Exec(`ALTER TABLE t ALTER id TYPE bigint, ALTER name TYPE varchar(20), ALTER rank TYPE integer;
		INSERT INTO t VALUES (5000000000, 'a longer one', 70000, ST_Point(2, 2, 4326))`)
	require.Contains(t, f.RefreshFails("p"),
		`ALTER TABLE "live"."t" ALTER COLUMN "id" TYPE bigint; ALTER TABLE "live"."t" ALTER COLUMN "name" TYPE character varying(20);`)

	f.Exec("ALTER TABLE live.t OWNER TO " + role)
	require.Zero(t, f.Refresh("p").RowsFailed)
	f.requireCopied("*")
	require.Equal(t, "bigint", f.targetType("rank"), "what is wide enough stays")
}
