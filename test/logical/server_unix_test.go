//go:build unix

package logical

import (
	"context"
	"fmt"
	"net/url"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

// server is a source's PostgreSQL that a test may reconfigure and crash.
type server struct {
	t         *testing.T
	options   devstack.Options
	stack     *devstack.Stack
	url, data string
}

func startServer(t *testing.T) *server {
	dir, err := os.MkdirTemp("", "georefresh-source-") // unlike t.TempDir, the server's user can be let in
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o755))
	s := &server{t: t, options: devstack.Options{Dir: dir, ToolsDir: testenv.ToolsDir(), SkipTemporal: true, NoSync: true}}
	t.Cleanup(func() {
		if s.stack != nil {
			_ = s.stack.Stop()
		}
		_ = os.RemoveAll(dir)
	})
	s.start()
	address, err := url.Parse(s.url)
	require.NoError(t, err)
	s.options.PostgresPort, err = strconv.Atoi(address.Port())
	require.NoError(t, err)
	s.data = s.texts("SHOW data_directory")[0]
	return s
}

func (s *server) start() {
	var err error
	s.stack, err = devstack.Start(s.t.Context(), s.options)
	require.NoError(s.t, err)
	s.url = s.stack.DatabaseURL
}

// crash is an immediate stop: no checkpoint, and no word to any client.
func (s *server) crash() {
	file, err := os.ReadFile(filepath.Join(s.data, "postmaster.pid"))
	require.NoError(s.t, err)
	pid, err := strconv.Atoi(strings.Fields(string(file))[0])
	require.NoError(s.t, err)
	require.NoError(s.t, syscall.Kill(pid, syscall.SIGQUIT))
	_ = s.stack.Stop() // it may report the death
}

func (s *server) try(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, s.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return pg.ExecAll(ctx, conn, statements...)
}

func (s *server) exec(statements ...string) {
	s.t.Helper()
	require.NoError(s.t, s.try(s.t.Context(), statements...))
}

func (s *server) texts(query string) []string {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.url)
	require.NoError(s.t, err)
	defer conn.Close(s.t.Context())
	texts, err := pg.Values[string](s.t.Context(), conn, query)
	require.NoError(s.t, err)
	return texts
}

// set changes a setting, and waits until new sessions have it.
func (s *server) set(f fixture, name, value string) {
	s.exec(fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, value), "SELECT pg_reload_conf()")
	f.Eventually(name+" is set", func() bool { return s.texts("SHOW " + name)[0] == value })
}

const digest = "SELECT md5(string_agg((id, name, geom)::text, '' ORDER BY id)) FROM "

// These share one server, since it takes long to make.
func TestOnAServerOfItsOwn(t *testing.T) {
	t.Parallel()
	s, f := startServer(t), fixture{rig.New(t)}
	s.exec(createSpot + `
		CREATE TABLE t (id bigint PRIMARY KEY, name text, geom geometry, updated_at timestamptz DEFAULT now());
		CREATE INDEX ON t (updated_at, id);` + fill(1, 1))
	var pipelines string
	for name, capture := range map[string]string{"p": "logical", "trig": "trigger", "mark": "watermark, updated_at: updated_at, lookback: 0s"} {
		pipelines += fmt.Sprintf("%s: {source: {table: t, database: %q, capture: %s}, target: {table: live.%[1]s}, batch: {rows: 200}, tiles: {maxzoom: 0}}\n",
			name, s.url, capture)
	}
	f.Configure(pipelines)
	f.StartWorker()

	for _, step := range []struct {
		name string
		run  func(*server, fixture)
	}{
		{"no slot is free", noSlotIsFree},
		{"a commit is decoded before it is seen", aCommitIsDecodedBeforeItIsSeen},
		{"it crashes in mid-stream", itCrashesInMidStream},
		{"its files are restored", itsFilesAreRestored},
		{"the slot is lost", theSlotIsLost},
	} {
		t.Log(step.name)
		step.run(s, f)
		require.Equal(t, s.texts(digest+"t"), f.Texts(digest+"live.p_active"))
	}
}

func noSlotIsFree(s *server, f fixture) {
	s.exec("SELECT pg_create_physical_replication_slot('s' || i) FROM generate_series(1, current_setting('max_replication_slots')::int) i")
	require.Regexp(f.T, "no free replication slot.*max_replication_slots", f.RefreshFails("p"))
	s.exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
	f.refresh(counts{Inserted: 1})
}

func aCommitIsDecodedBeforeItIsSeen(s *server, f fixture) {
	s.set(f, "synchronous_standby_names", "absent")
	const waits = "SELECT pid::text FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	committed := make(chan error, 1)
	commit := func() { committed <- s.try(f.T.Context(), "UPDATE t SET name = md5(name) WHERE id = 1") }
	go commit()
	f.Eventually("a commit waits for the standby", func() bool {
		select {
		case <-committed: // commits learn of the setting a little later than sessions do
			go commit()
		default:
		}
		return len(s.texts(waits)) == 1
	})
	f.Refresh("p")

	s.exec("SET synchronous_commit = local", fill(2, 2))
	f.refresh(counts{Inserted: 1})
	s.set(f, "synchronous_standby_names", "")
	require.NoError(f.T, <-committed)
	require.EqualValues(f.T, 1, f.status().Lag.Changes)
	f.refresh(counts{Updated: 1})
}

const spoolOfP = "georefresh.spool WHERE pipeline_id = (SELECT id FROM georefresh.pipeline WHERE name = 'p')"

func itCrashesInMidStream(s *server, f fixture) {
	names := []string{"p", "trig", "mark"}
	var stops []func()
	for _, name := range names {
		run := f.Follow(name)
		stops = append(stops, func() {
			require.NoError(f.T, f.Client.CancelWorkflow(f.T.Context(), run.GetID(), ""))
			_, _ = f.Wait(run)
		})
	}
	before := f.Int("SELECT head FROM " + spoolOfP)
	s.exec(fill(3, 1000))
	written := make(chan error, 1)
	go func() { // until the crash stops it
		written <- s.try(f.T.Context(), `DO $$ BEGIN FOR top IN 1000..800000 BY 10 LOOP
			INSERT INTO t (id, name, geom) SELECT i, 'n', spot(i) FROM generate_series(top + 1, top + 10) i;
			UPDATE t SET name = 'again', updated_at = now() WHERE id = top;
			COMMIT;
			PERFORM pg_sleep(0.05);
		END LOOP; END $$`)
	}()
	f.Eventually("all are under way", func() bool {
		return f.Int("SELECT count(*) FROM georefresh.pipeline WHERE active_rows > 1000") == 3
	})
	s.crash()
	require.Error(f.T, <-written)
	s.start()
	s.exec(fill(900_000, 900_009))

	want, rows := s.texts(digest + "t")[0], s.texts("SELECT count(*)::text FROM t")[0]
	for i, name := range names {
		f.Eventually(name+" has caught up", func() bool {
			require.Empty(f.T, f.Text("SELECT failure FROM georefresh.pipeline WHERE name = $1", name))
			return f.Text(digest+"live."+name+"_active") == want
		})
		stops[i]()
		require.Equal(f.T, "("+rows+",0,1)", f.Text(`
			SELECT (sum(inserted), sum(deleted), max(generation)) FROM georefresh.batch JOIN georefresh.pipeline p ON p.id = pipeline_id WHERE name = $1`, name),
			"%s: each row is inserted once, and there is no second baseline", name)
	}
	changes := s.texts("SELECT (count(*) + count(*) FILTER (WHERE name = 'again') - 2)::text FROM t")[0]
	require.Equal(f.T, changes, f.Text("SELECT head - $1 FROM "+spoolOfP, before), "what the server sends again is not spooled again")
}

// A snapshot of the disk has the slot in it, and its log soon grows past where we were.
func itsFilesAreRestored(s *server, f fixture) {
	require.NoError(f.T, s.stack.Stop())
	copyFiles := osexec.CommandContext(f.T.Context(), "cp", "-pR", s.data, s.data+".old")
	require.NoError(f.T, copyFiles.Run())
	s.start()
	s.exec("DELETE FROM t WHERE id = 1")
	f.refresh(counts{Deleted: 1})

	s.crash()
	require.NoError(f.T, os.RemoveAll(s.data))
	require.NoError(f.T, os.Rename(s.data+".old", s.data))
	s.start()
	s.exec("DELETE FROM t WHERE id = 2", "SELECT pg_switch_wal()")
	f.mends("restored from a backup")
}

func theSlotIsLost(s *server, f fixture) {
	s.set(f, "max_slot_wal_keep_size", "0")
	s.exec("DELETE FROM t WHERE id = 3")
	f.Eventually("the slot is lost", func() bool {
		s.exec("SELECT pg_logical_emit_message(true, 'test', ''), pg_switch_wal()", "CHECKPOINT")
		return s.texts("SELECT wal_status FROM pg_replication_slots")[0] == "lost"
	})
	s.set(f, "max_slot_wal_keep_size", "-1")
	f.mends("fell further behind than max_slot_wal_keep_size")
}
