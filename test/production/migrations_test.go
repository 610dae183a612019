package production

import (
	"context"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/sqlc"
)

var quiet = slog.New(slog.DiscardHandler)

func migrationNames(t *testing.T) []string {
	names, err := fs.Glob(sqlc.Migrations, "*.sql")
	require.NoError(t, err)
	return names
}

// earlierRelease has the first so many migrations.
func earlierRelease(t *testing.T, count int) fstest.MapFS {
	files := fstest.MapFS{}
	for _, name := range migrationNames(t)[:count] {
		text, err := fs.ReadFile(sqlc.Migrations, name)
		require.NoError(t, err)
		files[name] = &fstest.MapFile{Data: text}
	}
	return files
}

// laterRelease has one more migration than this one.
func laterRelease(t *testing.T, sql string) fstest.MapFS {
	files := earlierRelease(t, len(migrationNames(t)))
	files["90000_later.sql"] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + sql)}
	return files
}

func TestManyMigrateAtOnce(t *testing.T) {
	t.Parallel()
	db := testenv.NewDB(t)
	var workers errgroup.Group
	for range 4 {
		pool, err := pg.Open(db.URL, 2)
		require.NoError(t, err)
		defer pool.Close()
		workers.Go(func() error { return sqlc.Migrate(t.Context(), pool) })
	}
	require.NoError(t, workers.Wait())
	require.EqualValues(t, len(migrationNames(t)), db.Int("SELECT count(*) FROM georefresh.migration WHERE version_id > 0"))
}

// offered lists what a release may rely on. A table's file changes if it is rewritten, which blocks for long.
const offered = `
	SELECT format('%s.%s %s in the file %s', c.relname, attname, format_type(atttypid, atttypmod), c.relfilenode)
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
	WHERE relnamespace = 'georefresh'::regnamespace AND relkind <> 'i'
	UNION ALL SELECT format('%s.%s has the default %s', table_name, column_name, column_default)
	FROM information_schema.columns WHERE table_schema = 'georefresh' AND column_default IS NOT NULL
	UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'georefresh'
	UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'georefresh'::regnamespace AND proname <> 'oldest_version'`

// demanded lists what a write to the columns $1 must heed. A constraint on a new column binds only those who know it.
const demanded = `
	WITH known AS (SELECT attrelid, array_agg(attnum) AS columns FROM pg_attribute WHERE attrelid || '.' || attnum = ANY ($1) GROUP BY 1)
	SELECT format('%s.%s needs a value', attrelid::regclass, attname) FROM known JOIN pg_attribute USING (attrelid)
	WHERE attnum > 0 AND attnotnull AND (attnum = ANY (columns) OR NOT atthasdef AND attidentity = '')
	UNION ALL SELECT format('%s: %s', conrelid::regclass, pg_get_constraintdef(oid)) FROM known JOIN pg_constraint ON conrelid = attrelid AND conkey <@ columns
	UNION ALL SELECT format('%s does not let go of %s', conrelid::regclass, confrelid::regclass) FROM known JOIN pg_constraint ON confrelid = attrelid AND confdeltype IN ('a', 'r')
	UNION ALL SELECT pg_get_indexdef(indexrelid) FROM known JOIN pg_index ON indrelid = attrelid AND indisunique`

// breaches applies migrations, and returns what that takes from the release before, or asks of it anew.
func breaches(t *testing.T, db *testenv.DB, migrations fs.FS) (found []string) {
	columns := db.Texts(`SELECT attrelid || '.' || attnum FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
		WHERE relnamespace = 'georefresh'::regnamespace AND relkind = 'r' AND attnum > 0`)
	offers, demands := db.Texts(offered), db.Texts(demanded, columns)
	require.NoError(t, sqlc.MigrateWith(t.Context(), db.Pool, migrations, quiet))
	without := func(all, some []string) []string {
		return slices.DeleteFunc(all, func(s string) bool { return slices.Contains(some, s) })
	}
	return append(without(offers, db.Texts(offered)), without(db.Texts(demanded, columns), demands)...)
}

func TestMigrationsOnlyAdd(t *testing.T) {
	t.Parallel()
	db := testenv.NewDB(t)
	require.NoError(t, sqlc.MigrateWith(t.Context(), db.Pool, earlierRelease(t, 1), quiet))
	for i, name := range migrationNames(t)[1:] {
		assert.Empty(t, breaches(t, db, earlierRelease(t, i+2)), name)
	}

	found := strings.Join(breaches(t, db, laterRelease(t, `
		ALTER TABLE georefresh.pipeline RENAME paused TO stopped;
		ALTER TABLE georefresh.hold ADD urgent boolean NOT NULL;
		ALTER TABLE georefresh.batch ADD CHECK (deleted < 9);
		ALTER TABLE georefresh.queue ALTER stage TYPE integer;`)), "\n")
	for _, breach := range []string{"pipeline.paused", "hold.urgent needs a value", "deleted < 9", "queue.stage bigint"} {
		assert.Contains(t, found, breach, "the judge must be able to fail")
	}
}

func TestALargeTableIsIndexedBesideItsWriters(t *testing.T) {
	t.Parallel()
	db := testenv.NewDB(t)
	require.NoError(t, sqlc.MigrateWith(t.Context(), db.Pool, earlierRelease(t, 7), quiet))
	const write = "INSERT INTO georefresh.version (pipeline_id, batch, key) SELECT 1, 1, repeat('k', 1000) FROM generate_series(1, $1::int)"
	db.Exec(write, 1500)
	apply := db.Begin()
	_, err := apply.Exec(t.Context(), write, 1)
	require.NoError(t, err)

	pool, err := pg.Open(db.URL, 2)
	require.NoError(t, err)
	defer pool.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var migration errgroup.Group
	migration.Go(func() error { return sqlc.Migrate(ctx, pool) })
	const index = "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('georefresh.version_by_key')"
	for deadline := time.Now().Add(time.Minute); len(db.Texts(index)) == 0; time.Sleep(25 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the build should begin while a batch is open")
	}
	db.Exec(write, 1)
	interrupt()
	require.Error(t, migration.Wait())

	require.NoError(t, apply.Commit(t.Context()))
	require.NoError(t, sqlc.Migrate(t.Context(), pool))
	require.Equal(t, "t", db.Text(index))
}

func TestANewPipelinesKeysAreFoundByTheirIndex(t *testing.T) {
	t.Parallel()
	db := testenv.NewDB(t)
	require.NoError(t, sqlc.MigrateWith(t.Context(), db.Pool, earlierRelease(t, 13), quiet))
	const fill = `INSERT INTO georefresh.inbox_row (pipeline_id, seq, digest, size, gone, keyless, replayed, key, version)
		SELECT $1, i, 0, 0, false, false, false, md5(i::text), '' FROM generate_series(1, 4000) i`
	db.Exec(fill, 1)
	db.Exec(`INSERT INTO georefresh.dead_letter VALUES (1, 'k', 'bad', false, NULL, NULL, 1);
		CREATE VIEW my_letters AS SELECT * FROM georefresh.dead_letter;
		ALTER TABLE georefresh.inbox_row SET (autovacuum_enabled = off);
		ANALYZE georefresh.inbox_row, georefresh.dead_letter`)
	plan := func() string {
		return strings.Join(db.Texts(`EXPLAIN SELECT r.* FROM unnest('{a,b}'::text[]) k(key),
			LATERAL (SELECT * FROM georefresh.inbox_row i WHERE i.pipeline_id = 2 AND i.key = k.key LIMIT 1) r`), "\n")
	}
	require.NotContains(t, plan(), "inbox_row_pkey", "the statistics must mislead the planner")

	require.NoError(t, sqlc.Migrate(t.Context(), db.Pool))
	assert.Contains(t, plan(), "inbox_row_pkey")
	db.Exec("ANALYZE georefresh.inbox_row")
	db.Exec(fill, 2)
	assert.Contains(t, plan(), "inbox_row_pkey")
	assert.EqualValues(t, 1, db.Int("SELECT count(*) FROM my_letters"))
}
