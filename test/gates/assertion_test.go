package gates

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/sqlc"
)

func TestAssertions(t *testing.T) {
	f := loaded(t, `gates:
		- {type: sql, name: shrinks, query: "SELECT n.id FROM new_rows n JOIN old_rows o USING (id) WHERE n.pop < o.pop / 2 AND ST_Area(n.geom) > 0;"}
		- {type: sql, name: enough, query: "SELECT count(*) >= 98 FROM target -- as it would be"}
		- {type: sql, name: twins, action: warn, query: "SELECT n.name FROM new_rows n JOIN target t ON t.name = n.name AND t.id <> n.id"}`)
	f.Exec("UPDATE t SET pop = 4 WHERE id = 1; UPDATE t SET name = 'n3' WHERE id = 2")
	f.held("gate shrinks: the assertion fails (1 row: 1)")
	result := f.settle(sqlc.Reject)
	require.Equal(t, []string{"batch 2: gate twins: the assertion returns 1 row, such as (n3)"}, result.Warnings)
	require.Equal(t, []string{"1"}, f.letters())

	f.Exec("DELETE FROM t WHERE id > 97")
	require.Equal(t, []gate.Objection{{Gate: "enough", Type: "sql", Reason: "the assertion fails"}}, f.dryRun().HeldBy)
	f.held("gate enough")
	require.EqualValues(t, 3, f.settle(sqlc.Approve).Deleted)
}

func TestAGateThatCannotJudge(t *testing.T) {
	f := loaded(t)
	f.Exec("CREATE FUNCTION wipe() RETURNS boolean LANGUAGE sql AS 'DELETE FROM live.t; SELECT true'; UPDATE t SET pop = 11 WHERE id = 1")
	for settings, says := range map[string]string{
		`type: sql, query: SELECT wipe()`:                       "read-only transaction",
		`type: sql, query: SELECT pg_sleep(60), timeout: 100ms`: "longer than its timeout of 100ms",
		`type: nulls, column: nom, share: 0.1`:                  `writes no column "nom"`,
	} {
		f.configure(fmt.Sprintf("gates: [{name: g, %s}]", settings))
		message := f.RefreshFails("p")
		require.Contains(t, message, "the gate g cannot judge")
		require.Contains(t, message, says)
	}
	f.configure("gates: [{type: sql, query: SELECT wipe(), action: warn}]")
	require.Contains(t, f.Refresh("p").Warnings[0], "it cannot judge")
	f.RequireSame("SELECT id, pop FROM t", "SELECT id, pop FROM live.t")
}
