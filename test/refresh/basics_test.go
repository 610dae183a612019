package refresh

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFirstRunThenChangesThenNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, source string) {
		f := setup(t, fill(1, 250), source+", where: name <> 'gone'", "batch: {rows: 100}")
		first := f.refresh(counts{Batches: 3, Inserted: 250})
		require.EqualValues(t, 3, first.LastBatch)
		f.requireConverged()
		require.Equal(t, []string{"btree", "gist"},
			f.Texts("SELECT amname FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam WHERE indrelid = 'live.t'::regclass ORDER BY 1"))
		require.EqualValues(t, 250, f.Int("SELECT reltuples::int FROM pg_class WHERE oid = 'live.t'::regclass"), "ANALYZE has run")
		require.Zero(t, f.Int("SELECT count(*) FROM georefresh.version"), "a first load keeps no versions")

		f.Exec(fill(251, 400) + "UPDATE t SET name = 'new' WHERE id <= 60; UPDATE t SET name = 'gone' WHERE id BETWEEN 61 AND 70")
		second := f.refresh(counts{Batches: 3, Inserted: 150, Updated: 60, Deleted: 10})
		require.EqualValues(t, 220, second.RowsProcessed)
		require.EqualValues(t, 6, second.LastBatch)
		require.Positive(t, second.CachePurgeCount)
		f.RequireSame("SELECT id, name, geom FROM t WHERE name <> 'gone'", "SELECT id, name, geom FROM live.t_active")
		require.EqualValues(t, 10, f.Int("SELECT count(*) FROM live.t WHERE NOT is_active"))
		require.EqualValues(t, 220, f.Int("SELECT count(*) FROM georefresh.version"))

		written := f.Text("SELECT md5(string_agg(xmin::text, ',' ORDER BY id)) FROM live.t")
		require.Zero(t, f.refresh(counts{}).CachePurgeCount)
		require.Equal(t, written, f.Text("SELECT md5(string_agg(xmin::text, ',' ORDER BY id)) FROM live.t"))
	})
}
