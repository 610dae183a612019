package logical

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

func TestTransactions(t *testing.T) {
	f := setup(t, createT+"INSERT INTO t VALUES (9, 'a', ST_Buffer(ST_Point(5, 5, 4326), 0.1, 5000));", "")

	// The slot is made while one transaction is open, and its rows are neither lost nor read twice.
	before := f.Begin()
	exec(t, before, fill(8, 8))
	first := f.Start("", "IncrementalRefresh", map[string]string{"pipeline": "p"})
	f.Eventually("the slot is being made", func() bool { return len(f.slots()) == 1 })
	require.NoError(t, before.Commit(t.Context()))
	result, err := f.Wait(first)
	require.NoError(t, err)
	require.EqualValues(t, 2, result.Inserted)

	open, prepared := f.Begin(), rig.Unique("prepared")
	exec(t, open, fill(1, 1))
	f.Exec(fmt.Sprintf("BEGIN; %s PREPARE TRANSACTION '%s'", fill(3, 3), prepared))
	f.Exec("BEGIN;" + fill(4, 4) + "ROLLBACK")
	f.Exec("SET LOCAL synchronous_commit = off; SET LOCAL session_replication_role = replica;" + fill(2, 2))
	f.refresh(counts{Inserted: 1})
	require.NoError(t, open.Commit(t.Context()))
	f.Exec(fmt.Sprintf("COMMIT PREPARED '%s'", prepared))
	f.Exec("UPDATE t SET id = 7 WHERE id = 8; UPDATE t SET name = 'its geometry is not in the log' WHERE id = 9")
	f.refresh(counts{Inserted: 3, Updated: 1, Deleted: 1})
	f.requireConverged()

	f.Exec("TRUNCATE t;" + fill(1, 2))
	f.rereads("public.t was truncated")
	f.refresh(counts{})
}

func TestKeysOfAnyType(t *testing.T) {
	f := setup(t, `
		CREATE TYPE mood AS ENUM ('sad', 'ok');
		CREATE TABLE t (id int, name text, geom geometry, "Odd ""name""" text, long text, day timestamptz, yes boolean, code char(4),
			host inet, raw bytea, m mood, f float8, list int[], PRIMARY KEY ("Odd ""name""", long, day, yes, code, host, raw, m, f, list));
		ALTER TABLE t ALTER long SET STORAGE EXTERNAL;
		CREATE PROCEDURE add(low int, high int) BEGIN ATOMIC
			INSERT INTO t SELECT i, 'n', spot(i), (ARRAY['', 'NULL', E'a\\b\t"{c,d}''\n', 'é'])[i % 4 + 1], repeat(md5(i::text), 70),
				'2020-03-04 05:06:07.123456+02', true, 'ab', '10.0.0.1', '\x00ff', 'ok', 0.1::float8 + 0.2, ARRAY[i, NULL] FROM generate_series(low, high) i;
		END;
		CALL add(1, 4);
		DO $$ BEGIN EXECUTE format('ALTER DATABASE %1$I SET datestyle = ''SQL, DMY''; ALTER DATABASE %1$I SET timezone = ''Asia/Kolkata'';
			ALTER DATABASE %1$I SET extra_float_digits = -5', current_database()); END $$`, "")
	f.refresh(counts{Inserted: 4})
	const keys = `SELECT DISTINCT ARRAY["Odd ""name""", long, day::text, yes::text, code::text, host::text, raw::text, m::text, f::text, list::text]::text FROM live.p`

	// The long part of the key is stored out of line, and an update that leaves it alone does not repeat it.
	f.Exec("CALL add(5, 8); UPDATE t SET name = 'x' WHERE id = 1; UPDATE t SET yes = false WHERE id = 2; DELETE FROM t WHERE id = 3")
	f.refresh(counts{Inserted: 5, Updated: 1, Deleted: 2})
	f.requireConverged()
	f.RequireSame(keys+" WHERE id <> 4", "SELECT key FROM georefresh.version")

	// A change whose key cannot be told is not passed over.
	f.Exec("UPDATE t SET m = 'sad' WHERE id = 1; DELETE FROM t WHERE id = 1; ALTER TYPE mood RENAME VALUE 'sad' TO 'low'")
	f.rereads("a key that its type no longer allows")
	f.Exec("ALTER TABLE t RENAME code TO other; DELETE FROM t WHERE id = 2; ALTER TABLE t RENAME other TO code")
	f.rereads("a key column had another name")
}

func TestPartitionsThatInheritAKey(t *testing.T) {
	f := setup(t, `
		CREATE TABLE t (id bigint PRIMARY KEY, name text, geom geometry) PARTITION BY RANGE (id);
		CREATE TABLE t0 PARTITION OF t FOR VALUES FROM (0) TO (10);
		CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (10) TO (20);`+fill(8, 11), "")
	f.refresh(counts{Inserted: 4})
	f.Exec(`
		INSERT INTO t1 (id, geom) VALUES (12, spot(12)); UPDATE t SET id = 13 WHERE id = 8;
		CREATE TABLE t2 (geom geometry, name text, id bigint NOT NULL); INSERT INTO t2 VALUES (spot(20), 'old', 20), (spot(21), 'old', 21);
		ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (20) TO (30)`)
	f.refresh(counts{Inserted: 4, Deleted: 1})
	f.Exec("DELETE FROM t2 WHERE id = 20")
	f.refresh(counts{Deleted: 1})
	f.Exec("ALTER TABLE t DETACH PARTITION t0")
	f.rereads("a partition of public.t was detached")
}

func TestTheApplicationsWritesNeverFail(t *testing.T) {
	f := setup(t, `
		CREATE TABLE t (id bigint NOT NULL, name text NOT NULL, geom geometry, twice bigint GENERATED ALWAYS AS (2 * id) STORED) PARTITION BY RANGE (id);
		CREATE TABLE t0 PARTITION OF t FOR VALUES FROM (0) TO (10);`+fill(1, 3), "key: [id]")
	const write = "UPDATE t SET name = name || '+'"
	require.Regexp(t, "public.t0 has no replica identity.*ALTER TABLE public.t0 REPLICA IDENTITY", f.RefreshFails("p"))
	f.Exec("ALTER TABLE t0 ADD PRIMARY KEY (name)")
	require.Regexp(t, `"id" is not within the replica identity of public.t0.*USING INDEX`, f.RefreshFails("p"))
	require.Zero(t, f.Int("SELECT count(*) FROM pg_publication"))
	require.Empty(t, f.slots())
	f.Exec("ALTER TABLE t0 REPLICA IDENTITY FULL")
	f.refresh(counts{Inserted: 3})

	f.Exec("CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (10) TO (20);" + fill(10, 11) + write)
	require.Contains(t, f.RefreshFails("p"), "public.t1 has no replica identity")
	f.Exec(write + "; ALTER TABLE t1 ADD PRIMARY KEY (id)")
	f.refresh(counts{Inserted: 2, Updated: 3})
	f.Exec("DELETE FROM t WHERE id = 10")
	f.refresh(counts{Deleted: 1})

	f.Exec("ALTER TABLE t0 REPLICA IDENTITY DEFAULT; DELETE FROM t WHERE id = 1; ALTER TABLE t0 REPLICA IDENTITY FULL")
	f.rereads("public.t0 was written while its key was not within its replica identity")

	// What has left the source may do as it likes.
	f.Exec("ALTER TABLE t DETACH PARTITION t1")
	f.rereads("detached")
	f.Exec("ALTER TABLE t1 DROP CONSTRAINT t1_pkey; DELETE FROM t1")

	// Where the identity goes while the table is published, the capture gives way.
	f.Exec("ALTER TABLE t0 REPLICA IDENTITY NOTHING")
	require.Contains(t, f.RefreshFails("p"), "no longer published")
	f.Exec(write + "; ALTER TABLE t0 REPLICA IDENTITY FULL")
	f.mends("was altered")
	f.requireConverged()
}

// The run stops at the lost column or table, well before it would come to the publication.
func TestTheCaptureGivesWayWhateverEndsTheRun(t *testing.T) {
	f := setup(t, createT+fill(1, 2), "")
	f.refresh(counts{Inserted: 2})
	f.Exec("ALTER TABLE t RENAME TO old; ALTER TABLE old DROP CONSTRAINT t_pkey;" + createT + fill(1, 2))
	says := f.RefreshFails("p")
	f.Exec("DELETE FROM old")
	require.Regexp(t, "not the table that was read before.*public.old.*no longer published", says)

	f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	f.Exec("ALTER TABLE t DROP id")
	f.Configure(piped("p", "where: name <> ''"))
	require.Contains(t, f.RefreshFails("p"), "no longer published")
	f.Exec("UPDATE t SET name = 'written'")
}
