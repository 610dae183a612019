package refresh

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/testenv"
)

const ownTarget = `CREATE SCHEMA live;
	CREATE TABLE live.t (id bigint PRIMARY KEY, name text, geom geometry, is_active boolean NOT NULL DEFAULT true);`

func TestAUniqueValueMovesBetweenRows(t *testing.T) {
	t.Parallel()
	for deletes, index := range map[string]string{"hard": "", "soft": "WHERE is_active"} {
		t.Run(deletes, func(t *testing.T) {
			f := setup(t, ownTarget+"CREATE UNIQUE INDEX ON live.t (name) "+index+";"+fill(1, 5), byTrigger,
				"target: {table: live.t, deletes: "+deletes+"}", "batch: {rows: 4}")
			f.Refresh("p")
			converged := func() { f.RequireSame("SELECT id, name FROM t", "SELECT id, name FROM live.t WHERE is_active") }

			f.Exec("INSERT INTO t VALUES (6, 'n1', spot(6)); DELETE FROM t WHERE id = 1")
			f.refresh(counts{Batches: 1, Inserted: 1, Deleted: 1})
			converged()

			f.Exec("UPDATE t SET name = 'n' || id + 1 WHERE id BETWEEN 2 AND 5") // each takes the next one's
			f.refresh(counts{Batches: 1, Updated: 4})
			converged()

			f.Exec("INSERT INTO t VALUES (7, 'n1', spot(7));" + fill(20, 22) + "DELETE FROM t WHERE id = 6") // freed a batch later
			f.refresh(counts{Batches: 3, Inserted: 4, Deleted: 1})
			converged()

			f.Exec("INSERT INTO t VALUES (8, 'n1', spot(8))")
			f.refresh(counts{Batches: 1, Failed: 1})
			require.Contains(t, f.letters()["8"], "violates unique constraint")
		})
	}
}

func TestTheTargetRefusesOneRow(t *testing.T) {
	f := setup(t, ownTarget+`
		ALTER TABLE live.t ALTER name TYPE varchar(4), ADD CHECK (name <> 'n2'), ADD rank integer;
		CREATE TABLE live.ranks (rank integer PRIMARY KEY); INSERT INTO live.ranks VALUES (1);
		ALTER TABLE live.t ADD FOREIGN KEY (rank) REFERENCES live.ranks DEFERRABLE INITIALLY DEFERRED;
		ALTER TABLE t ADD rank text DEFAULT '1';`+fill(1, 6)+`
		UPDATE t SET name = 'too long' WHERE id = 3; UPDATE t SET rank = 'first' WHERE id = 4; UPDATE t SET rank = '9' WHERE id = 5`, byTrigger)
	result := f.Refresh("p")
	require.Equal(t, []int64{2, 4}, []int64{result.Inserted, result.RowsFailed})
	f.requireActive("1", "6")
	letters := f.letters()
	require.Contains(t, letters["2"], `violates check constraint "t_name_check"`)
	require.Contains(t, letters["3"], "value too long")
	require.Contains(t, letters["4"], `invalid input syntax for type integer: "first"`)
	require.Contains(t, letters["5"], "foreign key")
	require.Equal(t, "(n2,t)", f.Text("SELECT (payload ->> 'name', geom::geometry = spot(2)) FROM georefresh.dead_letter WHERE key = '{2}'"))
}

func TestAnExistingTableIsUsedInPlace(t *testing.T) {
	f := setup(t, `CREATE SCHEMA live;
		CREATE TABLE live.t (note text DEFAULT 'none', id integer GENERATED ALWAYS AS IDENTITY, geom geometry(Point, 4326), serial serial);
		INSERT INTO live.t (note, geom) VALUES ('mine', spot(1)), ('stale', spot(9)), ('stray', spot(3));
		CREATE VIEW live.notes AS SELECT note FROM live.t; GRANT SELECT ON live.t TO PUBLIC;`+fill(1, 2)+fill(4, 4), byTrigger)
	oid := f.Int("SELECT 'live.t'::regclass::oid::bigint")
	result := f.refresh(counts{Batches: 2, Inserted: 1, Updated: 2, Deleted: 1})
	require.Positive(t, result.CachePurgeCount)
	f.requireConverged()
	require.Equal(t, oid, f.Int("SELECT 'live.t'::regclass::oid::bigint"))
	require.Equal(t, []string{"(mine,1)", "(stale,2)", "(none,4)"}, f.Texts("SELECT (note, serial) FROM live.t_active ORDER BY id"))
	require.Equal(t, "(3,4)", f.Text("SELECT (active_rows, stored_rows) FROM georefresh.pipeline"))
}

func TestColumnsAreSelectedRenamedAndComputed(t *testing.T) {
	f := setup(t, `ALTER TABLE t ADD secret text DEFAULT 'hush', ADD price text DEFAULT '1.239', ADD "a b" json DEFAULT '{"x":  1}';`+fill(1, 2), byTrigger,
		`target: {table: '"My Layers"."Roads 2"', active_column: shown, batch_column: written_by}`,
		`transform:
			columns: [name, price, a b]
			rename: {id: fid, geom: shape, a b: doc}
			expressions: {name: upper(t.name) -- shout, hint: "left(secret, 1) || '$1 %s'", shape: "ST_Buffer(geom, 1, 1)"}
			types: {price: "numeric(5,2)"}`, "tiles: {maxzoom: 4}")
	f.refresh(counts{Batches: 1, Inserted: 2})
	require.Equal(t, `{"fid":1,"name":"N1","price":1.24,"doc":{"x":  1},"hint":"h$1 %s"}`,
		f.Text(`SELECT row_to_json(r) FROM (SELECT fid, name, price, doc, hint FROM "My Layers"."Roads 2_active" WHERE fid = 1) r`))
	require.Equal(t, []string{"fid", "name", "shape", "price", "doc", "hint", "shown", "written_by"},
		f.Texts(`SELECT attname FROM pg_attribute WHERE attrelid = '"My Layers"."Roads 2"'::regclass AND attnum > 0 ORDER BY attnum`))
	require.Equal(t, "POLYGON", f.Text(`SELECT DISTINCT GeometryType(shape) FROM "My Layers"."Roads 2"`))

	f.Exec("UPDATE t SET price = '1.241', secret = 'hidden'")
	f.refresh(counts{Batches: 1, Unchanged: 2})
}

func TestValuesArriveExactly(t *testing.T) {
	f := setup(t, `ALTER TABLE t ADD f float8, ADD r real, ADD n numeric, ADD c char(3), ADD b bytea, ADD j jsonb, ADD i interval, ADD a int[], ADD m money,
			ADD ip inet, ADD x xml, ADD bits bit(3), ADD tz timetz, ADD span tstzrange, ADD ok boolean, ADD p point, ADD total bigint GENERATED ALWAYS AS (id * 2) STORED;
		INSERT INTO t VALUES (1, E'tab\t"quote" \\N \\ line\r\n😀', spot(1), '2020-01-01 12:00:00.123456Z', '-0', 'NaN', 1.100, 'a', '\x005c', 'null', '-1 mon 2 days', '[0:1]={1,NULL}', 12.5,
			'10.0.0.1', '<a/>', '101', '12:00+03', '[2020-01-01,)', false, '(1,2)'), (2, '', NULL, NULL, 1e-310, 0.1, 'Infinity', NULL, '', '{}', NULL, '{}', NULL, NULL, NULL, NULL, NULL, 'empty', NULL, NULL)`, byTrigger)
	f.refresh(counts{Batches: 1, Inserted: 2})
	f.RequireSame("SELECT * FROM t", "SELECT * FROM live.t_active")
	require.Equal(t, counts{Batches: 1, Unchanged: 2}, countsOf(f.backfill()))
}

func TestTheSourcesOwnFlagFeedsOurs(t *testing.T) {
	f := setup(t, "ALTER TABLE t ADD is_active boolean DEFAULT true;"+fill(1, 3)+"UPDATE t SET is_active = false WHERE id = 3", byTrigger)
	f.refresh(counts{Batches: 1, Inserted: 3})
	f.requireActive("1", "2")
	f.Exec("UPDATE t SET is_active = NOT is_active WHERE id > 1")
	f.refresh(counts{Batches: 1, Inserted: 1, Deleted: 1})
	f.RequireSame("SELECT id, is_active FROM t", "SELECT id, is_active FROM live.t")
	require.Equal(t, counts{Batches: 1, Unchanged: 3}, countsOf(f.backfill()))
}

func TestTheSmokeTestCatchesARowThatIsNotAsWritten(t *testing.T) {
	t.Parallel()
	for says, body := range map[string]string{
		"the row 2 has another checksum":    "NEW.name = 'meddled'; RETURN NEW",
		"the row 2 is missing":              "RETURN NULL",
		"the row 2 has an invalid geometry": "NEW.geom = 'SRID=4326;POLYGON((0 0,2 2,2 0,0 2,0 0))'; RETURN NEW",
	} {
		meddle := "CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + body + `; END $$;
			CREATE TRIGGER meddle BEFORE INSERT ON live.t FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION meddle();`
		t.Run(says, func(t *testing.T) {
			f := setup(t, ownTarget+meddle+fill(1, 1), byTrigger)
			f.Refresh("p")
			f.Exec(fill(2, 3))
			require.Contains(t, f.RefreshFails("p"), "the smoke test of batch 2 failed in live.t: 1 of its 2 rows do not read back as written; "+says)

			f.Exec("DROP TRIGGER meddle ON live.t")
			f.backfill()
			f.requireConverged()
			require.Equal(t, f.Text("SELECT (count(*), georefresh.wrap(sum(georefresh.row_hash(ARRAY[id::text, name, (updated_at AT TIME ZONE 'UTC') || '+00'], geom::bytea)))) FROM t"),
				f.Text("SELECT (active_rows, checksum) FROM georefresh.pipeline"))
		})
		t.Run(says+" in a first load", func(t *testing.T) {
			f := setup(t, ownTarget+meddle+fill(1, 3), byTrigger)
			require.Contains(t, f.RefreshFails("p"), "the smoke test of batch 1 failed")
		})
	}
}

func TestAFaultOfTheWholeTargetIsNoRowsFault(t *testing.T) {
	f := setup(t, fill(1, 1), byTrigger)
	f.Refresh("p")
	f.Exec(`CREATE FUNCTION closed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'closed for repairs'; END $$;
		CREATE TRIGGER closed BEFORE INSERT ON live.t EXECUTE FUNCTION closed(); UPDATE t SET name = 'new';` + fill(2, 3))
	require.Contains(t, f.RefreshFails("p"), "closed for repairs")
	require.Equal(t, "n1", f.Text("SELECT name FROM live.t"), "the update that came before it is undone")

	f.Exec("DROP TRIGGER closed ON live.t")
	f.refresh(counts{Batches: 1, Inserted: 2, Updated: 1})
}

func TestAPublicationOfAllTablesIsNoObstacle(t *testing.T) {
	f := setup(t, "CREATE PUBLICATION everything FOR ALL TABLES; INSERT INTO t VALUES (1, 'bad', 'POINT(1 1)')", byTrigger, "retention: 1s")
	f.refresh(counts{Batches: 1, Failed: 1})
	f.Exec("UPDATE t SET geom = spot(1)")
	f.refresh(counts{Batches: 1, Inserted: 1})
	f.Eventually("the versions are pruned", func() bool {
		f.Refresh("p")
		return f.Int("SELECT count(*) FROM georefresh.version") == 0
	})
}

func TestATargetThatIsPartitionedByAnotherColumn(t *testing.T) {
	f := setup(t, `CREATE SCHEMA live; CREATE TABLE live.t (id bigint, name text, geom geometry, the_geom geometry) PARTITION BY LIST (name);
		CREATE TABLE live.a PARTITION OF live.t FOR VALUES IN ('n1', NULL); CREATE TABLE live.b PARTITION OF live.t FOR VALUES IN ('n2');
		INSERT INTO live.t DEFAULT VALUES;`+fill(1, 3), byTrigger, "reindex: always")
	f.refresh(counts{Batches: 1, Inserted: 2, Failed: 1})
	require.Contains(t, f.letters()["3"], "no partition")
	f.Exec("UPDATE t SET name = 'n2'")
	f.refresh(counts{Batches: 1, Inserted: 1, Updated: 2})
	f.RequireSame("SELECT id FROM t", "SELECT id FROM live.b")
	require.Contains(t, f.Log(), "nothing writes the geometry column")
	require.Contains(t, f.Log(), "rows with a NULL in their key")
}

func TestAValueThatOnlyTheSourceKnowsCostsOneRow(t *testing.T) {
	other := testenv.NewDB(t)
	other.Exec(createT + "; CREATE TYPE kind AS ENUM ('a', 'b'); ALTER TABLE t ADD k kind DEFAULT 'a';" + fill(1, 3) + "UPDATE t SET k = 'b' WHERE id = 2")
	f := setup(t, "CREATE TYPE kind AS ENUM ('a')", fmt.Sprintf("table: t, database: %q", other.URL))
	f.refresh(counts{Batches: 1, Inserted: 2, Failed: 1})
	require.Contains(t, f.letters()["2"], `invalid input value for enum kind: "b"`)
}

func TestIdentityColumnsOfAnExistingTable(t *testing.T) {
	f := setup(t, `ALTER TABLE t ADD copied int GENERATED BY DEFAULT AS IDENTITY, ADD own int GENERATED ALWAYS AS IDENTITY;
		CREATE SCHEMA live; CREATE TABLE live.t (LIKE t INCLUDING ALL);`+fill(1, 2), byTrigger)
	f.Refresh("p")
	f.Exec("DELETE FROM t WHERE id = 1;" + fill(1, 1))
	f.refresh(counts{Batches: 1, Updated: 1})
	require.Equal(t, "(3,1)", f.Text("SELECT (copied, own) FROM live.t WHERE id = 1"))
}
