package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGates(t *testing.T) {
	f := setup(t, 20, `gates:
		- {type: sum, column: name, share: 0.1}
		- {type: nulls, column: nom, share: 0.1}
		- {type: sql, query: SELECT nope FROM new_rows}
		- {type: sql, query: SELECT id FROM target WHERE id < 0}
		- {type: sql, query: SELECT id FROM live.t}`)
	found := f.run(2, "check").Stdout
	require.Contains(t, found, `the gate sum:name cannot judge: the column "name" has the type text`)
	require.Contains(t, found, `the gate nulls:nom cannot judge`)
	require.Contains(t, found, `column "nope" does not exist`)
	require.NotContains(t, found, "sql-2")
	require.Contains(t, found, "the gate sql-3 can be checked only once")

	f.configure("gates: [{type: extent, bbox: [0, 40, 10, 60]}, {type: deletes, share: 0, action: warn}]")
	f.StartWorker()
	f.Refresh(f.name)
	f.Exec("UPDATE t SET geom = ST_Point(0, 0, 4326) WHERE id = 7; DELETE FROM t WHERE id = 8")
	reason := "the geometry leaves the extent 0, 40, 10, 60 (1 row: 7)"
	require.Contains(t, f.run(0, "refresh", f.name, "--dry-run").Stdout, "by the gate extent: "+reason)
	require.Contains(t, f.fails(1, "refresh", f.name), "held: gate extent: "+reason)
	require.Contains(t, f.run(0, "status").Stdout, "a change that fails the gate extent ("+reason+") is held; run `georefresh approve")
	requireFields(t, `{"gate": "extent", "type": "extent", "reason": "`+reason+`", "deletes": 0, "layer_rows": 20, "decision": null}`,
		f.status()["holds"].([]any)[0])

	approved := f.run(0, "approve", f.name)
	require.Contains(t, approved.Stdout, "approved what was held at the gate extent: "+reason)
	require.Contains(t, approved.Stderr, "batch 2: gate deletes: the change deletes 1 of")
	require.Contains(t, f.run(0, "batches", f.name).Stdout, "batch 2 has a warning of the gate deletes")
}
