package snapshot

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/preview"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/workflows"
)

// Any value that Go and the source hashed differently would be read again, and count as unchanged.
func TestAwkwardRowsAreReadOnce(t *testing.T) {
	var wide strings.Builder
	for i := range 100 {
		fmt.Fprintf(&wide, ", ADD c%d int DEFAULT %[1]d", i)
	}
	f := setup(t, table(4)+`
		ALTER TABLE t ALTER id TYPE numeric, ADD b bool DEFAULT true, ADD c char(4) DEFAULT 'a', ADD y bytea DEFAULT '\x00ff', ADD n inet DEFAULT '192.0.2.1',
			ADD a text[] DEFAULT '{"a b",NULL}', ADD at timestamptz DEFAULT now(), ADD f float8 DEFAULT pi(), ADD j json DEFAULT '{"é":  "\""}'`+wide.String()+`;
		UPDATE t SET name = (ARRAY[NULL, 'NULL', '', 'it''s \ 漢,'])[id];
		INSERT INTO t (id, name) VALUES (5, 'twin'), (5, 'twin'), (NULL, 'a'), (NULL, 'b');
		INSERT INTO t (id, geom) VALUES (6, ST_Point(0, 95, 4326)), (7, ST_Buffer(ST_Point(0, 0, 4326), 1))`,
		"table: t", "transform: {slow: {vertices: 9}}")
	f.refresh(counts{Inserted: 5, Failed: 3})
	require.Equal(t, []string{"{5} several rows have this key", "{NULL} the key has a NULL in it"},
		f.Texts("SELECT key || ' ' || reason FROM georefresh.dead_letter WHERE key <> '{6}' ORDER BY 1"))
	f.refresh(counts{})

	f.Exec(`UPDATE t SET name = CASE id WHEN 1 THEN 'NULL' WHEN 2 THEN NULL ELSE name END, c99 = CASE id WHEN 3 THEN 0 ELSE c99 END;
		UPDATE t SET id = 4.0 WHERE id = 4;
		DELETE FROM t WHERE id IN (5, 6) OR id IS NULL; INSERT INTO t (id, name) VALUES (5, 'twin')`)
	f.refresh(counts{Inserted: 1, Updated: 4, Unchanged: 2})
	f.requireConverged()
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.dead_letter"))
	f.refresh(counts{})
}

// A row is read later than it is hashed or planned. This view tells a read of rows by its
// statement, and shows it other rows than it shows the scans before and after.
func TestARowThatChangesAndChangesBackIsNotMissed(t *testing.T) {
	f := setup(t, table(3)+`
		CREATE TABLE fickle AS SELECT true AS on;
		CREATE FUNCTION passing() RETURNS boolean STABLE RETURN current_query() LIKE '%ST_NPoints%' AND (TABLE fickle);
		CREATE VIEW v AS SELECT id, CASE WHEN passing() THEN 'passing' ELSE name END AS name, geom FROM t WHERE id <> 2 OR NOT passing()`, "table: v")
	for _, want := range []counts{{Inserted: 2}, {Updated: 2, Deleted: 1}} {
		f.refresh(want)
		require.Equal(t, []string{"passing", "passing"}, f.Texts("SELECT name FROM live.t_active"))
		f.Exec(`UPDATE fickle SET "on" = false`)
		f.refresh(counts{Inserted: 1, Updated: 2})
		f.requireConverged()
		f.Exec(`UPDATE fickle SET "on" = true; UPDATE t SET name = name || '!'`)
	}
}

func TestATableThatIsLoadedAnew(t *testing.T) {
	f := setup(t, table(40), "table: t", "hold: {min_rows: 10}", "batch: {rows: 15}")
	f.Refresh("p")
	f.Exec("CREATE TABLE next AS SELECT geom, name, id FROM t; DROP TABLE t; CREATE TABLE t (LIKE next); INSERT INTO t SELECT * FROM next WHERE id > 35")

	r := f.runtime()
	foreseen, err := preview.Run(t.Context(), r, "p", func(int64) {})
	require.NoError(t, err)
	require.Equal(t, &preview.Hold{Deletes: 35, LayerRows: 40}, foreseen.Held)
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.spool"), "a dry run writes nothing")

	for range 3 {
		require.Contains(t, f.RefreshFails("p"), "would delete 35 of the layer's 40 rows")
	}
	require.EqualValues(t, 40, f.Int("SELECT count(*) FROM live.t_active"), "not even the first batch has passed")
	require.EqualValues(t, 70, f.Int("SELECT sum(cardinality(keys)) FROM georefresh.spool_chunk"), "two scans are kept")
	s, err := status.Of(t.Context(), r, "p")
	require.NoError(t, err)
	require.EqualValues(t, 35, s.Lag.Changes)

	f.Exec("INSERT INTO t SELECT * FROM next WHERE id <= 35")
	f.refresh(counts{})
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.hold"))

	p, err := r.Find(t.Context(), "p")
	require.NoError(t, err)
	require.NoError(t, p.Remove(t.Context()))
	require.Zero(t, f.Int("SELECT (SELECT count(*) FROM georefresh.digest) + (SELECT count(*) FROM georefresh.spool)"))
}

func TestForeignTables(t *testing.T) {
	f := setup(t, table(3)+`
		CREATE EXTENSION postgres_fdw; CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw`, "query: TABLE far UNION ALL TABLE filed")
	// The server writes the file, in its own folder, so that it may also read it.
	server, file := f.Pool.Config().ConnConfig, f.Text("SELECT current_setting('data_directory') || '/' || current_database() || '.txt'")
	t.Cleanup(func() { _ = os.Remove(file) })
	f.Exec(fmt.Sprintf(`
		CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%d', dbname '%s');
		CREATE USER MAPPING FOR PUBLIC SERVER here OPTIONS (user '%s', password '%s', password_required 'false');
		CREATE FOREIGN TABLE far (id int, name text, geom geometry) SERVER here OPTIONS (table_name 't');
		CREATE FOREIGN TABLE filed (id int, name text, geom geometry) SERVER files OPTIONS (filename '%[6]s');
		COPY (SELECT id + 10, name, geom FROM t) TO '%[6]s'`, server.Host, server.Port, f.Name, server.User, server.Password, file))
	f.refresh(counts{Inserted: 6})
	f.Exec(fmt.Sprintf("UPDATE t SET name = 'new' WHERE id = 1; COPY (SELECT id + 10, name, geom FROM t WHERE id < 3) TO '%s'", file))
	f.refresh(counts{Updated: 2, Deleted: 1})
	f.RequireSame("TABLE far UNION ALL TABLE filed", "TABLE live.t_active")
}

func TestFollowingRestsBetweenScans(t *testing.T) {
	f := setup(t, table(3), "table: t, scan_every: 1h")
	f.Follow("p")
	f.Eventually("it has scanned", func() bool { return f.Int("SELECT count(position) FROM georefresh.spool") == 1 })
	f.Exec("UPDATE t SET name = 'new' WHERE id = 1")
	claim := "SELECT followed_until FROM georefresh.pipeline"
	before := f.Text(claim)
	f.Eventually("the follower has come round again", func() bool { return f.Text(claim) != before })
	f.refresh(counts{Updated: 1}) // which need not wait, and finds the change still there

	f.Exec(`UPDATE t SET name = 'new' WHERE id = 2; UPDATE georefresh.spool SET position = position || '{"ended": "2000-01-01T00:00:00Z"}'`)
	f.Eventually("the next scan has found it", func() bool { return f.Text("SELECT name FROM live.t WHERE id = 2") == "new" })
}

func TestScatteredChanges(t *testing.T) {
	rows, batch := 1000, "batch: {rows: 250}" // several windows in a comparison
	if size := os.Getenv("GEOREFRESH_TEST_SNAPSHOT"); size != "" {
		var err error
		rows, err = strconv.Atoi(size)
		require.NoError(t, err)
		batch = ""
	}
	f := setup(t, table(rows)+"CREATE UNIQUE INDEX ON t (id)", "table: t", "reindex: never", batch)
	timed := func(what string, want counts) {
		began := time.Now()
		var result workflows.Result // a large load outlasts the rig's patience
		require.NoError(t, f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"}).Get(t.Context(), &result))
		require.Equal(t, want, countsOf(result))
		t.Logf("%d rows, %s: %s", rows, what, time.Since(began).Round(10*time.Millisecond))
	}
	timed("first load", counts{Inserted: int64(rows)})
	timed("no change", counts{})
	f.Exec("UPDATE t SET name = 'new' WHERE id % 200 = 0; DELETE FROM t WHERE id % 200 = 100")
	timed("1% changed", counts{Updated: int64(rows / 200), Deleted: int64(rows / 200)})
}

// A snapshot that is older than a TRUNCATE sees neither the old rows nor the new.
func TestATableUnderAWhereIsLoadedAnewDuringARead(t *testing.T) {
	f := setup(t, table(3)+"CREATE TABLE shown AS SELECT id FROM t", "table: t, where: id IN (TABLE shown)")
	f.refresh(counts{Inserted: 3})
	p, err := f.runtime().Find(t.Context(), "p")
	require.NoError(t, err)
	err = p.Source.Read(t.Context(), source.Selection{Keys: []string{"{1}"}}, func(snapshot func() error) error {
		defer f.Exec("TRUNCATE shown; INSERT INTO shown SELECT id FROM t")
		return snapshot()
	}, func(source.Row) error { return nil })
	require.ErrorContains(t, err, "shown was truncated")
}
