package faults

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// requireSound requires all that must hold once the writers have stopped and a refresh has caught up.
func (f *fixture) requireSound() {
	f.T.Helper()
	f.requireConverged()
	f.requireAppliedOnce()
	f.requireNeverOlder()
	f.requireTotals()
	f.requireTileLists()
}

// active is the SQL for the target's rows that are on the map.
func (f *fixture) active() string {
	if f.hard {
		return "live.t"
	}
	return "(SELECT * FROM live.t WHERE is_active)"
}

// requireConverged requires each row of the layer to be in the target, or else a dead letter.
func (f *fixture) requireConverged() {
	f.T.Helper()
	const bad = "SELECT id FROM t WHERE NOT deleted AND is_bad(geom)"
	f.RequireSame(
		"SELECT id, name, version, geom FROM t WHERE NOT deleted AND NOT is_bad(geom)",
		"SELECT id, name, version, geom FROM "+f.active()+" a WHERE id NOT IN ("+bad+")")
	f.RequireSame(bad, "SELECT (key::integer[])[1] FROM georefresh.dead_letter")
}

func (f *fixture) requireNone(what, query string) {
	f.T.Helper()
	require.Empty(f.T, f.Texts("SELECT q::text FROM ("+query+") q LIMIT 10"), what)
}

func (f *fixture) requireAppliedOnce() {
	f.T.Helper()
	f.requireNone("batches that were applied in several transactions",
		"SELECT batch_id FROM witness WHERE batch_id IS NOT NULL GROUP BY 1 HAVING count(DISTINCT xid) > 1")
	f.RequireSame("SELECT generate_series(1, last_batch) FROM georefresh.pipeline", "SELECT number FROM georefresh.batch")
	// One transaction for each batch that wrote, with as many writes as its record says.
	f.RequireSame(
		"SELECT max(batch_id), count(*) FROM witness GROUP BY xid",
		`SELECT CASE WHEN key IN (SELECT batch_id FROM witness) THEN key END, inserted + updated + deleted
		 FROM georefresh.batch WHERE inserted + updated + deleted > 0`)
}

// requireNeverOlder requires each write to a row to bring a later version than
// the one before. A delete stands for the row's first departure after the version
// that it deletes, and so there must be one.
func (f *fixture) requireNeverOlder() {
	f.T.Helper()
	f.requireNone("writes (id, batch, version, the version before) that did not move a row forward", `
		SELECT id, batch_id, version, before FROM (
			SELECT *, lag(version, 1, 0) OVER (PARTITION BY id ORDER BY n) AS before FROM (
				SELECT n, id, batch_id, CASE WHEN active THEN version
					ELSE (SELECT min(d.version) FROM departure d WHERE d.id = w.id AND d.version > w.version) END AS version
				FROM witness w) dated) paired
		WHERE (version > before) IS NOT TRUE`)
}

func (f *fixture) requireTotals() {
	f.T.Helper()
	f.RequireSame(`
		SELECT count(*), (SELECT count(*) FROM live.t),
			georefresh.wrap(sum(georefresh.row_hash(ARRAY[id::text, name, version::text], geom::bytea)))
		FROM `+f.active()+" a",
		"SELECT active_rows, stored_rows, checksum FROM georefresh.pipeline")
}

// requireTileLists requires a list for each batch that changed rows, with the
// tiles where they were and are. A first load has one for the whole layer, at its end.
func (f *fixture) requireTileLists() {
	f.T.Helper()
	f.Eventually("no purge is pending", func() bool {
		return f.Int("SELECT count(*) FROM georefresh.outbox, georefresh.consumer WHERE batch > delivered") == 0
	})
	folder := filepath.Join(f.Dir, "expired", "p")
	require.FileExists(f.T, filepath.Join(folder, f.Text("SELECT max(number) FROM georefresh.batch WHERE kind = 'load'"), "6.all"))

	for _, batch := range f.Texts("SELECT number FROM georefresh.batch WHERE kind <> 'load' AND inserted + updated + deleted > 0") {
		list, err := os.ReadFile(filepath.Join(folder, batch, "6.tiles"))
		require.NoError(f.T, err)
		require.Subset(f.T, strings.Fields(string(list)), f.Texts(`
			SELECT DISTINCT unnest(tiles) FROM witness WHERE xid IN (
				SELECT xid FROM witness JOIN georefresh.batch ON key = batch_id WHERE number = $1::text::bigint)`, batch),
			"the tiles of batch %s", batch)
	}
}
