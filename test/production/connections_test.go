package production

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// The server itself is the judge: it refuses a connection beyond the role's limit.
func TestTheFewestConnectionsWillDo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var role string
	role, r.DatabaseURL = r.NewRole()
	createTable(r.DB, "t", 20)
	r.Exec(fmt.Sprintf("GRANT CREATE ON DATABASE %s TO %s; ALTER TABLE t OWNER TO %[2]s; ALTER ROLE %[2]s CONNECTION LIMIT 9", r.Name, role))
	var pipelines string
	kinds := []string{"trigger", "watermark", "snapshot", "trigger"}
	for i, capture := range kinds {
		pipelines += fmt.Sprintf(`p%d: {source: {table: t, capture: %s, updated_at: updated_at, scan_every: 1s}, target: {table: live.t%[1]d},
			batch: {rows: 10}, reindex: always, tiles: {maxzoom: 2, purge: [{type: list, dir: lists}]}}`+"\n", i, capture)
	}
	configure(r, pipelines, "worker: {connections: 9, listen: '127.0.0.1:0'}")

	all := func(workflow any, input func(pipeline string) any) {
		var runs []client.WorkflowRun
		for i := range kinds {
			runs = append(runs, r.Start("", workflow, input(fmt.Sprint("p", i))))
		}
		for _, run := range runs {
			_, err := r.Wait(run)
			require.NoError(t, err)
		}
	}
	r.SpawnWorker() // whose log also has the errors of steps that are retried
	all(workflows.IncrementalRefresh, func(p string) any { return workflows.RefreshInput{Pipeline: p} })
	for i := range kinds {
		r.Follow(fmt.Sprint("p", i))
	}
	r.Exec("UPDATE t SET name = 'second', updated_at = now()")
	all(workflows.Backfill, func(p string) any { return workflows.BackfillInput{Pipeline: p} })
	for i := range kinds {
		awaitName(r, fmt.Sprint("live.t", i), "second", 20)
	}
	require.Contains(t, r.Log(), "msg=reindexed")
	require.NotContains(t, r.Log(), "too many connections")

	url := workerURL(r)
	awaitReady(r, url, http.StatusOK)
	r.Exec("ALTER ROLE " + role + " NOLOGIN")
	r.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", role)
	require.Equal(t, "the state cannot be read\n", awaitReady(r, url, http.StatusServiceUnavailable))
}
