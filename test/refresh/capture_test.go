package refresh

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestAnOpenTransactionNeitherLosesNorHoldsBackRows(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, "", source)
		f.refresh(counts{})

		early, idle := f.Begin(), f.Begin()
		exec(t, early, fill(1, 1))
		exec(t, idle, "SELECT 1") // it has its timestamp now, and no transaction ID yet
		f.Exec(fill(2, 2))
		f.refresh(counts{Batches: 1, Inserted: 1})
		f.requireActive("2")
		f.Exec("UPDATE t SET name = 'again' WHERE id = 2")
		f.refresh(counts{Batches: 1, Updated: 1})

		require.NoError(t, early.Commit(t.Context()))
		f.refresh(counts{Batches: 1, Inserted: 1})
		exec(t, idle, fill(3, 3))
		require.NoError(t, idle.Commit(t.Context()))
		f.refresh(counts{Batches: 1, Inserted: 1})
		f.requireConverged()
	})
}

func TestAPreparedTransactionKeepsItsRows(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, "", source)
		f.refresh(counts{})
		name := rig.Unique("prepared")
		f.Exec(fmt.Sprintf("BEGIN; %s PREPARE TRANSACTION '%s'", fill(1, 1), name))
		f.Exec(fill(2, 2))
		_, err := f.TryRefresh("p")
		f.Exec(fmt.Sprintf("COMMIT PREPARED '%s'", name))
		require.NoError(t, err)
		f.refresh(counts{Batches: 1, Inserted: 1})
		f.requireConverged()
	})
}

func TestManyRowsShareOneTimestamp(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, "", source, "tiles: {maxzoom: 4}")
		f.refresh(counts{})
		f.Exec(fill(1, 25_000))
		f.refresh(counts{Batches: 3, Inserted: 25_000})
		f.refresh(counts{})
		f.requireConverged()
	})
}

func TestAWorkflowIDIsUsedTwice(t *testing.T) {
	f := setup(t, fill(1, 1), byTrigger)
	id := rig.Unique("same")
	for i := 2; i <= 4; i++ {
		f.Exec(fill(i, i))
		_, err := f.Wait(f.Start(id, workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"}))
		require.NoError(t, err)
		f.requireConverged()
	}
	require.Regexp(t, "^"+id+`/\d+$`, f.Text("SELECT batch_id FROM live.t WHERE id = 4"))
}

func TestKeyChangesDeletesAndReturns(t *testing.T) {
	t.Parallel()
	for deletes, table := range map[string]string{"soft": "live.t_active", "hard": "live.t"} {
		t.Run(deletes, func(t *testing.T) {
			f := setup(t, fill(1, 1), byTrigger, "target: {table: live.t, deletes: "+deletes+"}")
			ids := func() []string { return f.Texts("SELECT id FROM " + table + " ORDER BY id") }
			f.refresh(counts{Batches: 1, Inserted: 1})

			f.Exec("UPDATE t SET id = 2 WHERE id = 1")
			f.refresh(counts{Batches: 1, Inserted: 1, Deleted: 1})
			require.Equal(t, []string{"2"}, ids())

			f.Exec("DELETE FROM t")
			f.refresh(counts{Batches: 1, Deleted: 1})
			require.Empty(t, ids())

			f.Exec(fill(2, 3) + "DELETE FROM t WHERE id = 3")
			f.refresh(counts{Batches: 1, Inserted: 1, Unchanged: 1})
			require.Equal(t, []string{"2"}, ids())
		})
	}
}

func TestAWriteThatChangesNothingWritesNothing(t *testing.T) {
	f := setup(t, fill(1, 5)+"DROP TRIGGER touch ON t", byTrigger)
	f.Refresh("p")
	before := f.Texts("SELECT xmin::text || batch_id FROM live.t ORDER BY id")
	f.Exec("UPDATE t SET name = name")
	require.Zero(t, f.refresh(counts{Batches: 1, Unchanged: 5}).CachePurgeCount)
	require.Equal(t, before, f.Texts("SELECT xmin::text || batch_id FROM live.t ORDER BY id"))
}

func TestTruncate(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, fill(1, 5), source)
		f.Refresh("p")
		f.Exec("TRUNCATE t;" + fill(5, 6))
		result := f.Refresh("p")
		f.requireActive("5", "6")
		require.Equal(t, []string{"the whole source was read, because public.t was truncated, rewritten or attached anew"}, result.Warnings)
		f.refresh(counts{})
	})
}

func TestRenamingALargePolygonKeepsItsGeometry(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, "INSERT INTO t VALUES (1, 'a', ST_Buffer(ST_Point(5, 5, 4326), 0.1, 5000))", source)
		f.Refresh("p")
		f.Exec("UPDATE t SET name = 'b'")
		f.refresh(counts{Batches: 1, Updated: 1})
		require.EqualValues(t, 20_001, f.Int("SELECT ST_NPoints(geom) FROM live.t"))
		f.requireConverged()
	})
}

const partitioned = `
	ALTER TABLE t RENAME TO model;
	CREATE TABLE t (LIKE model INCLUDING ALL) PARTITION BY RANGE (id);
	CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
	CREATE TABLE t0 PARTITION OF t FOR VALUES FROM (0) TO (10);
	CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (10) TO (20);`

func TestPartitions(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, partitioned+fill(8, 11), source)
		f.Refresh("p")
		for _, sql := range []string{
			fill(1, 1),
			"INSERT INTO t1 (id, geom) VALUES (12, spot(12))",
			"CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (20) TO (30); INSERT INTO t2 (id, geom) VALUES (20, spot(20))",
			"UPDATE t2 SET name = 'direct'",
			"SET LOCAL session_replication_role = replica;" + fill(21, 21),
		} {
			f.Exec(sql)
			require.Empty(t, f.Refresh("p").Warnings, "it needs no new baseline: %s", sql)
			f.requireConverged()
		}
		for _, sql := range []string{
			`CREATE TABLE t3 (LIKE model); INSERT INTO t3 VALUES (30, 'old', spot(30), '2001-01-01');
			 ALTER TABLE t ATTACH PARTITION t3 FOR VALUES FROM (30) TO (40)`,
			"ALTER TABLE t DETACH PARTITION t0",
			"TRUNCATE t1",
			`ALTER TABLE t DETACH PARTITION t2; UPDATE t2 SET name = 'unseen';
			 ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (20) TO (30)`,
			"DROP TABLE t3",
		} {
			f.Exec(sql)
			f.Refresh("p")
			f.requireConverged()
		}
	})
}

func TestARowMovesAcrossPartitions(t *testing.T) {
	f := setup(t, partitioned+fill(1, 1), byTrigger)
	f.Refresh("p")
	f.Exec("UPDATE t SET id = 11")
	f.refresh(counts{Batches: 1, Inserted: 1, Deleted: 1})
	f.requireActive("11")
}

func TestRowLevelSecurityDeletesNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		t.Parallel()
		f := fixture{Rig: rig.New(t)}
		role, url := f.NewRole()
		f.Exec(createT + ";" + fill(1, 4) + fmt.Sprintf("ALTER TABLE t OWNER TO %[1]s; GRANT CREATE ON DATABASE %s TO %[1]s", role, f.Name))
		f.DatabaseURL = url
		f.configure(source)
		f.StartWorker()
		f.Refresh("p")

		f.Exec(`UPDATE t SET name = 'x'; CREATE POLICY few ON t USING (id < 2);
			ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`)
		message := f.RefreshFails("p")
		require.Contains(t, message, "row-level security")
		require.Contains(t, message, "BYPASSRLS")
		f.requireActive("1", "2", "3", "4")
	})
}

func TestTheApplicationNeedsNoRightsOnOurSchema(t *testing.T) {
	f := setup(t, partitioned, byTrigger)
	f.Refresh("p")
	role, _ := f.NewRole()
	f.Exec(fmt.Sprintf("ALTER TABLE t OWNER TO %[1]s; GRANT CREATE ON SCHEMA public TO %[1]s", role))
	f.Exec("SET LOCAL ROLE " + role + "; CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (20) TO (30);" + fill(19, 20))
	f.refresh(counts{Batches: 1, Inserted: 2})
}

func TestASourceWithNoKeyIsRefused(t *testing.T) {
	f := setup(t, "ALTER TABLE t DROP CONSTRAINT t_pkey", byTrigger)
	require.Contains(t, f.RefreshFails("p"), "public.t has no primary key")
}

func TestNullAndRepeatedKeysAreDeadLetters(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, `ALTER TABLE t DROP CONSTRAINT t_pkey, ALTER id DROP NOT NULL;`+fill(1, 3)+fill(3, 3)+
			"INSERT INTO t (name, geom) VALUES ('nobody', spot(9))", source+", key: [id]")
		require.Equal(t, counts{Batches: 2, Inserted: 2, Failed: 2}, countsOf(f.Refresh("p")))
		require.Equal(t, map[string]string{"NULL": "the key has a NULL in it", "3": "several rows have this key"}, f.letters())

		f.Exec("INSERT INTO t (name, geom) VALUES ('nobody else', spot(8)); UPDATE t SET id = 4 WHERE ctid = (SELECT min(ctid) FROM t WHERE id = 3)")
		f.Exec("UPDATE t SET name = 'only' WHERE id = 3")
		f.Refresh("p")
		require.Equal(t, map[string]string{"NULL": "the key has a NULL in it"}, f.letters())

		f.Exec("DELETE FROM t WHERE id IS NULL")
		f.backfill()
		require.Empty(t, f.letters())
		f.requireConverged()
	})
}

func TestKeysOfAnyType(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, `
			CREATE TYPE mood AS ENUM ('sad', 'ok');
			ALTER TABLE t DROP CONSTRAINT t_pkey,
				ADD "Odd ""name""" text, ADD day timestamptz, ADD amount numeric, ADD raw bytea, ADD u uuid, ADD m mood, ADD f float8, ADD list int[],
				ADD PRIMARY KEY ("Odd ""name""", day, amount, raw, u, m, f, list);
			CREATE PROCEDURE add(low int, high int) BEGIN ATOMIC
				INSERT INTO t SELECT i, 'n', spot(i), now(), (ARRAY['', 'NULL', E'a\\b\t"{c,d}''\n', 'é'])[i % 4 + 1], '2020-03-04 05:06:07.123456+02'::timestamptz + i * interval '1 day',
					1.50, '\x00ff', gen_random_uuid(), 'ok', 0.1::float8 + 0.2, ARRAY[i, NULL] FROM generate_series(low, high) i;
			END;
			CALL add(1, 8)`, source, "batch: {rows: 3}")
		f.refresh(counts{Batches: 3, Inserted: 8})
		// The application's own settings must not change what a key means.
		f.Exec(`SET LOCAL datestyle = 'SQL, DMY'; SET LOCAL timezone = 'Asia/Kolkata'; SET LOCAL extra_float_digits = -5;
			SET LOCAL bytea_output = 'escape'; CALL add(9, 12); UPDATE t SET name = 'x' WHERE id <= 4`)
		f.refresh(counts{Batches: 3, Inserted: 4, Updated: 4})
		f.Exec("UPDATE t SET amount = 1.5 WHERE id = 1") // an equal key, spelt otherwise
		f.refresh(counts{Batches: 1, Updated: 1})
		f.RequireSame("SELECT * FROM t", "SELECT * FROM live.t_active")
		require.Equal(t, counts{Batches: 4, Unchanged: 12}, countsOf(f.backfill()))
	})
}

func TestTwoPipelinesReadOneTable(t *testing.T) {
	f := setup(t, fill(1, 2), byTrigger)
	f.Configure(pipeline(byTrigger) + "odd:\n\tsource: {table: t, where: id % 2 = 1}\n\ttarget: {table: live.odd}\n")
	f.Refresh("p")
	f.Refresh("odd")
	require.EqualValues(t, 1, f.triggers())

	f.Exec(fill(3, 5))
	f.refresh(counts{Batches: 1, Inserted: 3})
	require.EqualValues(t, 3, f.auditRows(), "they are kept for the other reader")
	require.EqualValues(t, 2, f.Refresh("odd").Inserted)
	require.Zero(t, f.auditRows())

	// A reader that stays away holds nothing back for ever, and is told so.
	f.Exec(fill(7, 7) + "UPDATE " + f.auditTable() + " SET written_at = now() - interval '8 days'")
	f.Refresh("p")
	require.Zero(t, f.auditRows())
	require.Contains(t, f.Refresh("odd").Warnings[0], "longer than the retention")
	f.RequireSame("SELECT id FROM t WHERE id % 2 = 1", "SELECT id FROM live.odd_active")
	f.Exec(fill(9, 9))
	require.Equal(t, counts{Batches: 1, Inserted: 1}, countsOf(f.Refresh("odd")))
}

func TestTheSourceIsAnotherDatabase(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		other := testenv.NewDB(t)
		other.Exec(createT + `;
			CREATE TYPE kind AS ENUM ('a', 'b'); CREATE DOMAIN code AS varchar(5);
			ALTER TABLE t ADD k kind DEFAULT 'b', ADD ks kind[] DEFAULT '{a,b}', ADD c code DEFAULT 'x';` + fill(1, 3))
		f := setup(t, "", fmt.Sprintf("%s, database: %q", source, other.URL))
		f.refresh(counts{Batches: 1, Inserted: 3})
		other.Exec("UPDATE t SET k = 'a' WHERE id = 2")
		f.refresh(counts{Batches: 1, Updated: 1})

		const rows = "SELECT (id, name, geom, updated_at, k, ks, c)::text FROM "
		require.Equal(t, other.Texts(rows+"t ORDER BY id"), f.Texts(rows+"live.t ORDER BY id"))
		require.Equal(t, "(text,text[],\"character varying\")", f.Text("SELECT (pg_typeof(k), pg_typeof(ks), pg_typeof(c)) FROM live.t LIMIT 1"))
	})
}

func TestABatchStaysWithinItsBytes(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, fill(1, 9)+"UPDATE t SET name = repeat('x', 30000)", source, "batch: {bytes: 100kB}")
		f.refresh(counts{Batches: 3, Inserted: 9})
		f.Exec("UPDATE t SET name = repeat('y', CASE WHEN id = 1 THEN 500000 ELSE 45000 END)")
		f.refresh(counts{Batches: 5, Updated: 9})
		f.requireConverged()
	})
}
