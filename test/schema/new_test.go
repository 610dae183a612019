package schema

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/sqlc"
	"github.com/georefresh/georefresh/workflows"
)

func TestNothingLetsANewColumnThroughByTheWay(t *testing.T) {
	f := setup(t, "")
	f.Refresh("p")
	// With a second geometry, a new pipeline would have to be told which to take.
	f.Exec(`ALTER TABLE t ADD secret text DEFAULT 'hush', ADD kind text DEFAULT 'road', ADD home geometry;
		ALTER TABLE t ALTER name TYPE text; UPDATE t SET name = 'a longer one' WHERE id = 1`)
	foreseen, err := f.dryRun()
	require.NoError(t, err)
	require.Equal(t, `the column "name" is widened from character varying(4) to text`, foreseen.Baseline.Reason)
	require.False(t, foreseen.Tiles.WholeLayer)
	require.Contains(t, foreseen.Warnings[0], `not copied: "secret", "kind", "home"`)

	require.EqualValues(t, 1, f.Refresh("p").Updated)
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.batch WHERE kind = 'purge'"), "longer strings look as they did")
	f.requireCopied("id, name, geom")

	f.decide(sqlc.Approve, "kind")
	f.Exec("ALTER TABLE t RENAME TO u; CREATE VIEW t AS TABLE u")
	f.configure("table: u, where: id > 0")
	f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	f.requireCopied("id, name, geom, kind")

	// The approval was for that column, and not for the next of its name.
	f.Exec("DROP VIEW t; ALTER TABLE u DROP kind; ALTER TABLE u RENAME TO t")
	f.configure("table: t")
	f.Refresh("p")
	f.Exec("ALTER TABLE t ADD kind text DEFAULT 'private'")
	f.Refresh("p")
	f.requireCopied("id, name, geom")
}

func TestColumnsAreAddedWhileFollowing(t *testing.T) {
	f := setup(t, "ALTER TABLE t ADD excluded text")
	const transform = "transform: {exclude: [excluded]}"
	f.configure("table: t", transform)
	f.Refresh("p")
	f.Exec("ALTER TABLE t ADD secret text DEFAULT 'hush'")
	f.decide(sqlc.Reject, "secret")

	f.configure("table: t", transform, "on_schema_change: add")
	f.Follow("p")
	f.Exec("ALTER TABLE t ADD kind text DEFAULT 'road'; UPDATE t SET kind = 'path' WHERE id = 1")
	f.Eventually("the column is filled", func() bool { return f.Int("SELECT count(to_jsonb(t) ->> 'kind') FROM live.t t") == 3 })
	f.Exec("UPDATE t SET kind = 'track' WHERE id = 2")
	f.Eventually("following goes on", func() bool { return f.Text("SELECT kind FROM live.t WHERE id = 2") == "track" })
	f.requireCopied("id, name, geom, kind")
}

func TestARejectedColumnStaysOut(t *testing.T) {
	f := setup(t, "CREATE TABLE u (LIKE t INCLUDING ALL)")
	f.Refresh("p")
	f.Exec("ALTER TABLE t ADD secret text DEFAULT 'hush'")
	f.decide(sqlc.Reject, "secret")

	// In a table that is made anew, it gets the number of a column that was copied.
	f.Exec("CREATE TABLE next AS SELECT id, secret, geom FROM t; DROP TABLE t; ALTER TABLE next RENAME TO t; ALTER TABLE t ADD PRIMARY KEY (id)")
	says := f.RefreshFails("p")
	f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	f.requireCopied("id, geom")
	require.Contains(t, says, `has lost its column "name"`)

	f.Exec("ALTER TABLE u DROP name")
	for _, source := range []string{"table: u", "table: t"} {
		f.configure(source)
		f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	}
	f.requireCopied("id, geom")

	f.Exec("ALTER TABLE t ADD home geometry")
	f.decide(sqlc.Reject, "home")
	for change, says := range map[string]string{
		"ALTER TABLE t DROP geom": `"home" was rejected.*source.geometry`,
		"ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, secret)": `"secret" was rejected.*source.key`,
	} {
		f.Exec(change)
		_, err := f.Wait(f.Start("", workflows.Backfill, workflows.BackfillInput{Pipeline: "p"}))
		require.Regexp(t, says, err)
		f.Exec("ALTER TABLE t ADD IF NOT EXISTS geom geometry(Point, 4326), DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id)")
	}
}
