package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const holdEarly = "hold: {min_rows: 10}"

func (f fixture) provokeHold() {
	f.T.Helper()
	f.Exec("DELETE FROM t WHERE id > 5")
	require.Contains(f.T, f.fails(1, "refresh", f.name), "held: the pending change would delete 15 of the layer's 20 rows")
}

func TestApprove(t *testing.T) {
	f := loaded(t, 20, holdEarly)
	require.Contains(t, f.fails(1, "approve", f.name), "has nothing held")
	f.provokeHold()
	s := f.status()
	require.Equal(t, "held", s["state"])
	requireFields(t, `{"deletes": 15, "layer_rows": 20, "backfill": false, "decision": null}`, s["holds"].([]any)[0])
	require.Contains(t, f.run(0, "status").Stdout, "a delete of 15 of 20 rows is held; run `georefresh approve "+f.name+"`")

	approved := report[object](f, "approve", f.name)
	require.Equal(t, "approve", approved["decision"])
	requireFields(t, `{"deleted": 15}`, approved["holds"].([]any)[0].(object)["result"])
	require.Equal(t, 5, f.activeRows())
	requireFields(t, `{"state": "ok", "holds": []}`, f.status())
}

func TestReject(t *testing.T) {
	f := loaded(t, 20, holdEarly)
	f.provokeHold()
	out := f.run(0, "reject", f.name)
	require.Contains(t, out.Stdout, "rejected the delete of 15 of 20 rows")
	require.Contains(t, out.Stdout, "15 dead letters")
	require.Equal(t, 20, f.activeRows())
	requireFields(t, `{"state": "ok", "dead_letters": 15}`, f.status())
	require.Contains(t, f.fails(1, "reject", f.name), "has nothing held")
}

func TestApproveAHeldBackfill(t *testing.T) {
	f := loaded(t, 20, holdEarly)
	f.Exec("INSERT INTO live.t SELECT i, 'stray', NULL, true, '' FROM generate_series(101, 140) i")
	require.Contains(t, f.fails(1, "backfill", f.name, "--where", "id > 110"), "held")
	requireFields(t, `{"backfill": true, "where": "id > 110"}`, f.status()["holds"].([]any)[0])
	require.Contains(t, f.run(0, "approve", f.name).Stdout, "30 deleted")
	require.Equal(t, 30, f.activeRows(), "the backfill keeps to its filter")
}

func TestDecisionOutlastsAMissingWorker(t *testing.T) {
	f := setup(t, 20, holdEarly)
	require.Contains(t, f.fails(1, "approve", f.name), "has nothing held")
	stop := f.StartWorker()
	f.Refresh(f.name)
	f.provokeHold()
	stop()

	message := f.fails(1, "approve", f.name)
	require.Contains(t, message, "The decision is recorded")
	require.Contains(t, message, "no worker is running")
	require.Contains(t, f.run(0, "status", f.name).Stdout, "the decision to approve a delete of 15 of 20 rows is not carried out yet")
	f.StartWorker()
	require.EqualValues(t, 15, f.refresh().Deleted)
}
