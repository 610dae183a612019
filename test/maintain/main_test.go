// Package maintain tests Maintain from end to end, on real PostGIS and real Temporal.
package maintain

import (
	"context"
	"flag"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so by default more of them run at once than there may be cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// fixture is one pipeline, from pings to live.pings, which is partitioned by day.
type fixture struct {
	*rig.Rig
	name string
}

// The partitions of the two days that can have rows. Maintain takes the later one first.
const (
	first  = "live.pings_p20200101"
	second = "live.pings_p20200102"
)

// setup makes so many pings, at scattered places, on the first day.
func setup(t *testing.T, rows int) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{Rig: rig.New(t), name: rig.Unique("p")}
	f.Exec("CREATE TABLE pings (id integer, at timestamptz, note text, geom geometry(Point, 4326), PRIMARY KEY (id, at))")
	f.insert(1, rows, "2020-01-01")
	return f
}

func (f fixture) insert(from, to int, day string) {
	f.Exec(`
		INSERT INTO pings SELECT i, ($3::text || 'Z')::timestamptz + i * interval '0.1 s', md5(i::text),
			ST_Point(10 + hashtext('x' || i) / 4e9, 50 + hashtext('y' || i) / 4e9, 4326)
		FROM generate_series($1::integer, $2) i`, from, to, day)
}

func (f fixture) configure(lateness, more string) {
	f.Configure(fmt.Sprintf(`%s:
	source: {table: pings}
	target: {table: live.pings, time_column: at, partition: {every: day, lateness: %s}}
%s`, f.name, lateness, more))
}

// load runs a worker and the first refresh, and then closes the partitions. more follows the pipeline's keys.
func (f fixture) load(more string) {
	f.configure("36000d", more)
	f.StartWorker()
	f.Refresh(f.name)
	f.configure("1d", more)
}

func (f fixture) start(budget string) client.WorkflowRun {
	run := f.Start("", workflows.Maintain, workflows.MaintainInput{Pipeline: f.name, Budget: budget})
	f.T.Cleanup(func() { _ = f.Client.TerminateWorkflow(context.Background(), run.GetID(), "", "the test has ended") })
	return run
}

func (f fixture) wait(run client.WorkflowRun) (result workflows.MaintainResult) {
	f.T.Helper()
	ctx, cancel := context.WithTimeout(f.T.Context(), rig.Patience)
	defer cancel()
	require.NoError(f.T, run.Get(ctx, &result))
	return result
}

func (f fixture) maintain(budget string) workflows.MaintainResult {
	f.T.Helper()
	return f.wait(f.start(budget))
}

// of returns the chores of one kind, by their objects.
func of(kind string, chores []workflows.Chore) map[string]workflows.Chore {
	found := map[string]workflows.Chore{}
	for _, c := range chores {
		if c.Kind == kind {
			found[c.Object] = c
		}
	}
	return found
}

// open returns a transaction that has run some SQL.
func (f fixture) open(sql string) pgx.Tx {
	f.T.Helper()
	tx := f.Begin()
	_, err := tx.Exec(f.T.Context(), sql)
	require.NoError(f.T, err)
	return tx
}

func (f fixture) end(tx pgx.Tx) { require.NoError(f.T, tx.Commit(f.T.Context())) }

// snapshot is the SQL that takes one, and no lock on any table.
const snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT"

func (f fixture) count(tx pgx.Tx) (rows int) {
	f.T.Helper()
	require.NoError(f.T, tx.QueryRow(f.T.Context(), "SELECT count(*) FROM live.pings").Scan(&rows))
	return rows
}

// stall makes a partition's copy stop halfway, after it has taken its rows, until the transaction ends.
func (f fixture) stall(partition string) pgx.Tx {
	f.Exec(`
		CREATE FUNCTION public.stall(id integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
			WHILE current_query() LIKE '%CREATE INDEX%copy%' AND NOT pg_try_advisory_xact_lock_shared(7) LOOP PERFORM pg_sleep(0.02); END LOOP;
			RETURN id;
		END $$;
		CREATE INDEX ON ` + partition + ` (public.stall(id))`)
	return f.open("SELECT pg_advisory_xact_lock(7)")
}

// awaitSession waits until a session of the test's database meets a condition, and returns its process.
func (f fixture) awaitSession(condition string) (pid int64) {
	f.T.Helper()
	f.Eventually(condition, func() bool {
		pid = f.Int("SELECT coalesce(min(pid), 0) FROM pg_stat_activity WHERE datname = current_database() AND " + condition)
		return pid != 0
	})
	return pid
}

const stalled = "wait_event = 'PgSleep'"

// awaitWaiting waits until the rewrite has waited for a reason.
func (f fixture) awaitWaiting(reason string) {
	f.T.Helper()
	f.Eventually("the rewrite waits: "+reason, func() bool {
		return f.Int("SELECT count(*) FROM georefresh.chore WHERE state = 'waiting' AND strpos(reason, $1) > 0", reason) == 1
	})
}

// leftovers lists what rewrites have left.
func (f fixture) leftovers() []string {
	return f.Texts(`
		SELECT relname FROM pg_class WHERE relname ~ '^rewrite_' UNION ALL SELECT proname FROM pg_proc WHERE proname ~ '^rewrite_'
		UNION ALL SELECT tgname FROM pg_trigger WHERE tgname ~ 'rewrite_' UNION ALL SELECT conname FROM pg_constraint WHERE conname ~ '^rewrite_'`)
}

func (f fixture) requireInStep() {
	f.T.Helper()
	f.RequireSame("TABLE pings", "TABLE live.pings_active")
}
