package refresh

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func (f fixture) indexFiles() []string {
	return f.Texts("SELECT relfilenode FROM pg_class c JOIN pg_index ON indexrelid = c.oid WHERE indrelid = 'live.t'::regclass ORDER BY relname")
}

func (f fixture) invalidIndexes() int64 {
	return f.Int("SELECT count(*) FROM pg_index WHERE NOT indisvalid")
}

func TestReindexPolicies(t *testing.T) {
	t.Parallel()
	for policy, rebuilds := range map[string]struct{ compact, bloated bool }{"auto": {false, true}, "always": {true, true}, "never": {}} {
		t.Run(policy, func(t *testing.T) {
			f := setup(t, fill(1, 15_000), byTrigger, "reindex: "+policy, "target: {table: live.t, deletes: hard}", "hold: {share: 1}", "tiles: {maxzoom: 2}")
			f.Refresh("p")
			rebuilt := func(sql string, want bool) {
				before := f.indexFiles()
				f.Exec(sql)
				f.Refresh("p")
				if want {
					f.Eventually("the spatial index is rebuilt", func() bool { return f.invalidIndexes() == 0 && f.indexFiles()[0] != before[0] })
				} else {
					require.Equal(t, before, f.indexFiles())
				}
			}
			rebuilt("UPDATE t SET geom = spot(id + 1) WHERE id < 50", rebuilds.compact)
			rebuilt("DELETE FROM t WHERE id % 2 = 0", rebuilds.bloated)
			rebuilt("UPDATE t SET name = 'x' WHERE id = 1", rebuilds.compact)
		})
	}
}

func TestAnOldTransactionDelaysOnlyTheReindex(t *testing.T) {
	f := setup(t, fill(1, 10), byTrigger, "reindex: always", "tiles: {purge: [{type: list, dir: expired}]}")
	f.Refresh("p")
	before := f.indexFiles()
	old := f.Begin()
	exec(t, old, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT FROM live.t")

	for i := 11; i <= 12; i++ {
		f.Exec(fill(i, i))
		f.list(f.refresh(counts{Batches: 1, Inserted: 1}).LastBatch)
	}
	require.Positive(t, f.invalidIndexes(), "the attempt that gave up has left its copy")

	require.NoError(t, old.Rollback(t.Context()))
	f.Eventually("the indexes are rebuilt, and the copy is gone", func() bool {
		now := f.indexFiles()
		return f.invalidIndexes() == 0 && len(now) == 2 && now[0] != before[0] && now[1] != before[1]
	})
}

func TestALeftoverIndexIsClearedButNotAUsersOwn(t *testing.T) {
	f := setup(t, fill(1, 10), byTrigger)
	f.Refresh("p")
	f.Exec(`CREATE INDEX t_geom_idx_ccnew1 ON live.t USING gist (geom); CREATE INDEX mine ON live.t (name);
		UPDATE pg_index SET indisvalid = false WHERE indexrelid IN ('live.t_geom_idx_ccnew1'::regclass, 'live.mine'::regclass);` + fill(11, 11))
	f.Refresh("p")
	f.Eventually("the leftover is gone", func() bool { return f.invalidIndexes() == 1 })
	require.Equal(t, "live.mine", f.Text("SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid"))
}

func TestRetentionEmptiesTheState(t *testing.T) {
	f := setup(t, fill(1, 10), byTrigger, "batch: {rows: 3}")
	f.Refresh("p")
	f.Exec("UPDATE t SET name = 'x'")
	f.Refresh("p")
	rows := func() string {
		return f.Text(`SELECT concat_ws(' ',
			(SELECT count(*) FROM georefresh.batch), (SELECT count(*) FROM georefresh.version), (SELECT count(*) FROM georefresh.outbox),
			(SELECT count(*) FROM georefresh.stage), (SELECT count(*) FROM georefresh.stage_row), (SELECT count(*) FROM georefresh.backlog),
			(SELECT count(*) FROM georefresh.change), (SELECT count(*) FROM georefresh.outbox_shape))`)
	}
	require.Equal(t, "8 10 5 0 0 0 0 0", rows())
	require.Zero(t, f.auditRows())

	// What a run that was terminated in the middle of a backfill leaves behind.
	f.Exec(`
		WITH b AS (INSERT INTO georefresh.backlog (pipeline_id, generation, kind, layer_rows, opened_at, touched_at)
				SELECT id, generation, 'backfill', 0, now(), now() - interval '2 days' FROM georefresh.pipeline RETURNING *),
			c AS (INSERT INTO georefresh.change (backlog_id, size, slow, more) SELECT id, 1, false, false FROM b RETURNING *),
			s AS (INSERT INTO georefresh.stage (pipeline_id, backlog_id, change_id, definition, state)
				SELECT b.pipeline_id, b.id, c.id, '', 'ready' FROM b, c RETURNING *)
		INSERT INTO georefresh.stage_row (stage, n, key, kind) SELECT number, 1, '{1}', 'gone' FROM s;
		UPDATE georefresh.batch SET applied_at = now() - interval '8 days';
		UPDATE georefresh.pipeline SET pruned_at = now() - interval '1 hour'`)
	require.EqualValues(t, 8, f.refresh(counts{}).LastBatch)
	require.Equal(t, "1 0 1 0 0 0 0 0", rows())
}
