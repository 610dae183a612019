package strategies

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/check"
)

// asOf is the query of docs/strategies.md.
func asOf(at string) string {
	return "past.t WHERE tstzrange(valid_from, valid_to) @> '" + at + "'::timestamptz"
}

func TestHistoryGivesTheLayerAtAnyPastTime(t *testing.T) {
	f := newFixture(t)
	f.Exec(`CREATE TABLE src (id int PRIMARY KEY, "the name" varchar(5), geom geometry(Point, 4326));
		INSERT INTO src SELECT i, 'a', ST_Point(i, 0, 4326) FROM generate_series(1, 3) i;
		CREATE SCHEMA past; CREATE TABLE past.mine (id int)`)
	f.configure("table: src", "")
	f.StartWorker()
	f.refresh(counts{Inserted: 3})

	f.configure("table: src", "history: past.mine")
	assert.Contains(t, f.RefreshFails("p"), "past.mine exists, and georefresh has not made it")
	f.configure("table: src", "history: past.t", "on_schema_change: add")
	report, err := check.Run(t.Context(), f.runtime())
	require.NoError(t, err)
	assert.Contains(t, report.Script(check.Target), `CREATE TABLE "past"."t"`)

	const columns = `id, "the name", ST_X(geom)`
	states := map[string][]string{}
	step := func(change string, want counts) int64 {
		t.Helper()
		f.Exec(change)
		last := f.refresh(want).LastBatch
		states[f.Text("SELECT greatest(max(valid_from), max(valid_to)) FROM past.t")] = f.rows(columns, "live.t_active")
		return last
	}
	start := step("SELECT", counts{})
	step(`UPDATE src SET "the name" = 'b' WHERE id = 1; DELETE FROM src WHERE id = 2; UPDATE src SET id = id WHERE id = 3`, counts{Updated: 1, Deleted: 1})
	assert.Equal(t, f.Text("SELECT max(applied_at) FROM georefresh.batch"), f.Text("SELECT max(valid_from) FROM past.t"))
	step("INSERT INTO src VALUES (2, 'back', NULL); UPDATE src SET geom = ST_Point(0, 95, 4326) WHERE id = 3", counts{Inserted: 1, Failed: 1})

	_, err = f.rollback(start)
	require.NoError(t, err)
	states[f.Text("SELECT max(valid_from) FROM past.t")] = []string{"1 a 1", "2 a 2", "3 a 3"}
	f.resume()

	// The clock seems to have stepped back by an hour.
	f.Exec("UPDATE georefresh.history_clock SET at = at + interval '1 hour'")
	step("DELETE FROM src WHERE id = 3", counts{Updated: 2, Deleted: 1})
	step(`ALTER TABLE src ALTER "the name" TYPE text, ADD kind text; UPDATE src SET "the name" = 'much longer', kind = 'new' WHERE id = 1`, counts{Updated: 1})

	require.Len(t, states, 6)
	for at, want := range states {
		assert.Equal(t, want, f.rows(columns, asOf(at)), at)
	}
	assert.Empty(t, f.rows("id", asOf("2000-01-01")))
	assert.Equal(t, []string{"1 new"}, f.rows("id, kind", "past.t WHERE kind IS NOT NULL"))
	assert.Equal(t, []string{"2"}, f.rows("id", `(SELECT *, lead(valid_from) OVER (PARTITION BY id ORDER BY valid_from) AS next FROM past.t) v
		WHERE next IS NOT NULL AND valid_to IS DISTINCT FROM next OR valid_to <= valid_from`), "only the delete has left a gap")

	tx := f.Begin()
	_, err = tx.Exec(t.Context(), "SET LOCAL enable_seqscan = off")
	require.NoError(t, err)
	var plan string
	require.NoError(t, tx.QueryRow(t.Context(), "EXPLAIN (FORMAT JSON) SELECT * FROM "+asOf("2030-01-01")).Scan(&plan))
	assert.Contains(t, plan, `"Index Cond": "(tstzrange(valid_from, valid_to) @>`)
	require.NoError(t, tx.Rollback(t.Context()))

	// An edit takes the past along, and the retention takes only versions that have ended.
	f.Exec("UPDATE past.t SET valid_from = valid_from - interval '2 days', valid_to = valid_to - interval '2 days' WHERE id = 2")
	f.configure("table: src", "history: past.t, history_retention: 1d, srid: 3857", `transform: {rename: {the name: name}}`)
	f.Refresh("p")
	assert.Equal(t, "a b a b much longer", strings.Join(f.Texts("SELECT name FROM past.t WHERE id = 1 AND ST_SRID(geom) = 3857 ORDER BY valid_from"), " "))
	assert.Equal(t, []string{"back"}, f.rows("name", "past.t WHERE id = 2"))

	f.Exec("DROP TABLE past.t; DELETE FROM src WHERE id = 2")
	assert.Contains(t, f.RefreshFails("p"), "writing the history past.t")
	f.backfill(counts{Deleted: 1})
	f.RequireSame("SELECT id, name, geom FROM live.t_active", "SELECT id, name, geom FROM past.t WHERE valid_to IS NULL")
}
