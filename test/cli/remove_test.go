package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/georefresh/georefresh/internal/rig"
)

// remains lists all that georefresh has in the database, but for the state schema's own tables and functions.
func (f fixture) remains() []string {
	return f.Texts(`
		SELECT 'trigger ' || tgname FROM pg_trigger WHERE NOT tgisinternal
		UNION ALL SELECT 'function ' || proname FROM pg_proc WHERE pronamespace = 'georefresh'::regnamespace AND prorettype = 'trigger'::regtype
		UNION ALL SELECT 'table ' || tablename FROM pg_tables
		WHERE schemaname = 'georefresh' AND tablename <> 'migration' AND (tablename ~ '\d' OR
			query_to_xml(format('SELECT 1 FROM georefresh.%I LIMIT 1', tablename), false, true, '')::text <> '')`)
}

func TestRemoveOneOfTwoPipelinesThenTheOther(t *testing.T) {
	f := setup(t, 5)
	second, schedule := rig.Unique("second"), f.schedule(f.name)
	f.Configure(pipeline(f.name, "live.t", "schedule: 1s", f.addCacheThatIsDown()) + pipeline(second, "live.second"))
	f.StartWorker()
	f.Refresh(f.name)
	f.Refresh(second)
	f.applySchedules()
	helper := f.endAtCleanup(f.purgeHelper())
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, f.workflowStatus(helper))
	f.Eventually("the schedule has fired", func() bool { return f.describe(schedule).Info.NumActions > 0 })

	requireFields(t, `{"schedule_removed": true, "state_removed": true, "target_kept": "live.t"}`, report[object](f, "remove", f.name, "--yes"))
	require.Nil(t, f.describe(schedule))
	require.NotEqual(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, f.workflowStatus(helper))
	require.Contains(t, f.run(0, "remove", f.name, "--yes").Stdout, "nothing to remove")

	f.Exec("UPDATE t SET name = 'new' WHERE id = 1")
	requireFields(t, `{"updated": 1, "unchanged": 0}`, report[object](f, "refresh", second))
	require.Equal(t, []string{second}, f.Texts("SELECT name FROM georefresh.pipeline"))

	f.configure()
	require.Contains(t, f.run(0, "status").Stderr, "run `georefresh remove "+second+"`")
	require.NotEmpty(t, f.remains())
	require.Contains(t, f.run(0, "remove", second, "--yes").Stderr, "another database cannot be reached")
	require.Empty(t, f.remains())
	require.Equal(t, 5, f.activeRows())
	require.EqualValues(t, 5, f.Int("SELECT count(*) FROM live.second"))
	f.Exec("DELETE FROM t")
}

func TestRemoveAsksFirst(t *testing.T) {
	f := loaded(t, 1)
	require.Contains(t, f.fails(2, "remove", f.name), "give --yes")

	silent, open, err := os.Pipe()
	require.NoError(t, err)
	defer silent.Close()
	defer open.Close()
	cmd := f.Command("remove", f.name)
	cmd.Stdin = silent
	require.Error(t, cmd.Run())
	require.Equal(t, 2, cmd.ProcessState.ExitCode())

	answer := func(text string) int {
		cmd := f.Command("remove", f.name)
		cmd.Stdin = strings.NewReader(text)
		_ = cmd.Run()
		return cmd.ProcessState.ExitCode()
	}
	require.Equal(t, 1, answer("no\n"))
	require.Equal(t, 1, answer("\n"))
	require.Equal(t, "ok", f.status()["state"])
	require.Equal(t, 0, answer("y\n"))
	require.Empty(t, f.remains())
}
