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
