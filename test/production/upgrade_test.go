package production

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/sqlc"
)

func TestALaterReleaseMigratesDuringFollow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	createTable(r.DB, "t", 5)
	r.Configure(plain)
	r.SpawnWorker()
	run := r.Follow("p")
	rename := func(name string) {
		r.Exec("UPDATE t SET name = $1", name)
		awaitName(r, "live.t", name, 5)
	}
	rename("before")

	// The migration gets the first table and waits for the last, as it would for a pg_dump.
	dump := r.Begin()
	_, err := dump.Exec(t.Context(), "TABLE georefresh.batch")
	require.NoError(t, err)
	later := laterRelease(t, `
		ALTER TABLE georefresh.pipeline ADD later text NOT NULL DEFAULT '';
		ALTER TABLE georefresh.stage ADD later text;
		ALTER TABLE georefresh.batch ADD later text;`)
	migrated := make(chan error, 1)
	go func() { migrated <- sqlc.MigrateWith(t.Context(), r.Pool, later, quiet) }()
	r.Eventually("the migration waits", func() bool {
		return r.Int("SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND mode = 'AccessExclusiveLock' AND NOT granted") > 0
	})
	rename("meanwhile")
	require.Empty(t, migrated)

	require.NoError(t, dump.Rollback(t.Context()))
	require.NoError(t, <-migrated)
	rename("after")
	require.Contains(t, succeed(r, "status", "p", "--json"), `"state": "ok"`)
	require.NotContains(t, r.Log(), "level=ERROR")

	r.Exec("CREATE FUNCTION georefresh.oldest_version() RETURNS bigint RETURN 90000")
	const refusal = "needs a georefresh that knows version 90000 or later"
	for _, command := range [][]string{
		{"worker"}, {"serve", "--listen", "127.0.0.1:0"}, {"migrate"}, {"check"}, {"status"}, {"batches", "p"}, {"dlq", "list", "p"},
		{"history", "p", "1"}, {"pause", "p"}, {"approve", "p"}, {"purge", "p"}, {"refresh", "p", "--dry-run"}, {"remove", "p", "--yes"},
	} {
		out := r.CLI(command...)
		require.NotZero(t, out.Status, command)
		require.Contains(t, out.Stdout+out.Stderr, refusal, command)
	}
	awaitLog(r, "georefresh: the state schema has version 90000")
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, r.Status(run.GetID(), ""), "the run waits for a worker of the later release")
}

func TestAnEarlierReleasesSchema(t *testing.T) {
	t.Parallel()
	earlier := func() *rig.Rig {
		r := rig.New(t)
		createTable(r.DB, "t", 1)
		configure(r, plain, "worker: {listen: '127.0.0.1:0'}")
		require.NoError(t, sqlc.MigrateWith(t.Context(), r.Pool, earlierRelease(t, 6), quiet))
		r.Exec("INSERT INTO georefresh.pipeline (name, uid) VALUES ('p', 'u')")
		return r
	}
	version := func(r *rig.Rig) int64 { return r.Int("SELECT max(version_id) FROM georefresh.migration") }

	r := earlier()
	out := r.CLI("status")
	require.Equal(t, 1, out.Status)
	require.Contains(t, out.Stderr, "run `georefresh migrate`")
	require.Contains(t, succeed(r, "check"), "migrates the state from version 6")
	tiles := r.Serve() + "/tiles/p.json"
	status, _ := get(t, tiles)
	require.Equal(t, http.StatusServiceUnavailable, status)
	awaitLog(r, "run `georefresh migrate`")

	r.StartWorker()
	r.StartWorker()
	awaitReady(r, workerURL(r), http.StatusOK)
	require.Equal(t, sqlc.SchemaVersion, version(r), "a worker migrates without a run")
	r.Refresh("p")
	status, _ = get(t, tiles)
	require.Equal(t, http.StatusOK, status)

	r = earlier()
	c, err := config.Load(r.ConfigFile)
	require.NoError(t, err)
	runtime, err := pipeline.Open(c, quiet)
	require.NoError(t, err)
	defer runtime.Close()
	_, err = runtime.Load(t.Context(), "p", "u")
	require.NoError(t, err)
	require.Equal(t, sqlc.SchemaVersion, version(r), "so does a step of a run that was prepared before")
}
