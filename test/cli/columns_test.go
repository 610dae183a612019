package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDecidingOnNewColumns(t *testing.T) {
	f := loaded(t, 20, holdEarly)
	f.Exec("ALTER TABLE t ADD kind text DEFAULT 'road', ADD secret text DEFAULT 'hush', ADD lanes int DEFAULT 2, ADD batch_id text")
	f.provokeHold()
	requireFields(t, `{"name": "kind", "type": "text", "approved": false}`, f.status()["new_columns"].([]any)[0])
	require.Contains(t, f.run(0, "status").Stdout, `not copied: "kind", "secret", "lanes", "batch_id"; run `+"`georefresh approve "+f.name+"`")

	requireFields(t, `{"columns": []}`, report[object](f, "approve", f.name))
	f.RequireSame("SELECT id, name, geom FROM t", "TABLE live.t_active")

	require.Contains(t, f.fails(1, "approve", f.name, "--column", "name"), `has no new column "name"`)
	require.Contains(t, f.fails(1, "approve", f.name), "has the name of georefresh's own batch column")
	require.Contains(t, f.run(0, "reject", f.name, "--column", "secret", "--column", "batch_id").Stdout, `rejected the new column "secret"`)

	approved := report[object](f, "approve", f.name)
	requireFields(t, `{"columns": ["kind", "lanes"], "holds": []}`, approved)
	requireFields(t, `{"updated": 5}`, approved["result"])
	f.RequireSame("SELECT id, name, geom, kind, lanes FROM t", "TABLE live.t_active")
	requireFields(t, `{"state": "ok", "new_columns": [], "rejected_columns": ["secret", "batch_id"]}`, f.status())
	require.Contains(t, f.fails(1, "approve", f.name), "nothing to approve")
}
