package follow

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/georefresh/georefresh/workflows"
)

func TestAStepThatARemovalOvertakesSaysSo(t *testing.T) {
	f := setup(t, byTrigger)
	run := f.Follow(f.name)
	f.Eventually("it is followed", f.following)

	// A removal takes the capture away first, under the pipeline's lock, and the state last.
	removal := f.Begin()
	_, err := removal.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1735552870, id) FROM georefresh.pipeline")
	require.NoError(t, err)
	f.Exec("DROP TABLE " + f.Text("SELECT 'georefresh.' || tablename FROM pg_tables WHERE tablename ~ '^audit_' AND tablename !~ '_readers$'") + " CASCADE")
	f.Eventually("the step has tripped", func() bool {
		return f.Int(`SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`) > 0
	})
	_, err = removal.Exec(t.Context(), "DELETE FROM georefresh.pipeline")
	require.NoError(t, err)
	require.NoError(t, removal.Commit(t.Context()))

	_, err = f.Wait(run)
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	require.True(t, ok, err)
	require.Equal(t, workflows.ErrorRemoved, failure.Type(), err)
}
