package verify

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

func TestOnlyRangesThatDifferAreOpenedAndARepairPurges(t *testing.T) {
	r := setup(t, forty, "source: {table: t}", "batch: {rows: 10}", "transform: {expressions: {label: upper(name)}}",
		"tiles: {minzoom: 10, maxzoom: 10, buffer: 0, purge: [{type: list, dir: expired}]}")
	_, err := r.TryVerify(look)
	require.ErrorContains(t, err, "p cannot be verified now: it has not run yet")
	r.Refresh("p")
	clean := r.Verify(look)
	require.Equal(t, []int64{40, 4, 0}, []int64{clean.RowsCompared, clean.Ranges, clean.RangesOpened})
	require.False(t, clean.Drifting || clean.ChecksumOff)

	r.Exec(`UPDATE live.t SET geom = ST_Point(100, 10, 4326) WHERE id = 12; UPDATE live.t SET is_active = false WHERE id = 13;
		INSERT INTO live.t (id, geom, is_active, batch_id) VALUES (99, ST_Point(99, 10, 4326), true, '')`)
	drift := []string{"different 12", "missing 13", "extra 99"}
	found := r.Verify(look, drift...)
	require.EqualValues(t, 2, found.RangesOpened)
	require.True(t, found.Drifting && found.ChecksumOff)
	require.Contains(t, r.CLI("status", "p").Stdout, "found drift (1 missing, 1 extra, 1 different)")

	require.False(t, r.Verify(repair, drift...).Drifting)
	require.Equal(t, "(5,repair)", r.Text("SELECT (number, kind) FROM georefresh.batch ORDER BY number DESC LIMIT 1"))
	list, err := os.ReadFile(filepath.Join(r.Dir, "expired", "p", "5", "10.tiles"))
	require.NoError(t, err)
	var tiles []string
	for _, longitude := range []float64{12, 100, 13, 99} {
		tiles = append(tiles, rig.TileAt(10, longitude, 10).String())
	}
	require.ElementsMatch(t, tiles, strings.Fields(string(list)))
	require.Equal(t, "f", r.Text("SELECT drifting FROM georefresh.verdict"))
	require.Equal(t, r.Int("SELECT checksum FROM georefresh.pipeline"), r.Int("SELECT checksum FROM georefresh.batch WHERE number = 5"),
		"or else a rollback to the repair would warn")
	require.False(t, r.Verify(look).ChecksumOff)
	require.EqualValues(t, 4, r.Int("SELECT count(*) FROM georefresh.verification"), "only the last few are kept")
}

func TestAWatermarkMissesADeleteAndRereadsAnEdit(t *testing.T) {
	r := setup(t, forty, "source: {table: t, capture: watermark, updated_at: updated_at, lookback: 1h}")
	r.Refresh("p")
	// Every row is within the lookback, and looks pending for as long as an older transaction is open on the server.
	r.Exec("DELETE FROM t WHERE id = 1; UPDATE t SET name = 'new', updated_at = now() WHERE id = 2")
	require.EqualValues(t, 1, r.Verify(look, "extra 1").InFlight)
	r.Refresh("p")

	r.Exec("UPDATE live.t SET name = 'edited' WHERE id = 3; DELETE FROM live.t WHERE id = 4")
	r.Verify(look, "extra 1", "different 3", "missing 4")

	// Beside real changes, the edits may count as in flight too. The real changes must.
	r.Exec("UPDATE t SET name = 'newer', updated_at = now() WHERE id = 2; INSERT INTO t VALUES (41, 'new')")
	mixed, err := r.TryVerify(repair)
	require.NoError(t, err)
	require.Subset(t, []workflows.DriftedKey{{Key: "1", Drift: "extra"}, {Key: "3", Drift: "different"}, {Key: "4", Drift: "missing"}}, mixed.Keys)
	require.Equal(t, []int64{1, 4}, []int64{mixed.Extra, mixed.InFlight + mixed.Different + mixed.Missing})
	r.Refresh("p")
	_, err = r.TryVerify(repair) // for any edit that the refresh has not read again
	require.NoError(t, err)
	r.RequireSame("SELECT * FROM t", "SELECT * FROM live.t_active")
}

func TestDeadLettersPendingChangesAndSlowShapesAreNoDrift(t *testing.T) {
	r := setup(t, forty+`INSERT INTO t VALUES
		(51, 'snapped to 52', 'SRID=4326;POLYGON((0 0,0.999 0,0.999 1,0 1,-1 2,0 1,0 0))'),
		(52, 'neighbour', 'SRID=4326;POLYGON((1 0,2 0,2 1,1 1,1 0))'),
		(53, 'large', ST_Buffer(ST_Point(5, 5, 4326), 1, 100)), (54, 'bad', ST_Point(0, 95, 4326))`,
		"source: {table: t}", "transform: {snap: 0.01, slow: {vertices: 100}}", "tiles: {maxzoom: 2}")
	require.EqualValues(t, 1, r.Refresh("p").Snapped)
	r.Exec(`ALTER TABLE live.t ADD CHECK (name <> 'refused'); UPDATE t SET name = 'refused' WHERE id = 1; DELETE FROM t WHERE id = 52`)
	r.Refresh("p")
	r.Exec(`UPDATE t SET name = 'pending' WHERE id = 2; DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (60, 'pending')`)
	result := r.Verify(look)
	require.Equal(t, []int64{3, 1}, []int64{result.InFlight, result.DeadLetters})

	r.Exec("UPDATE live.t SET geom = ST_Translate(geom, 0.5, 0) WHERE id IN (51, 53)")
	r.Verify(repair, "different 51", "different 53")
	r.Verify(look)
}

func TestKeysThatTheTwoSidesOrderOtherwise(t *testing.T) {
	r := setup(t, `
		CREATE TABLE t (a text COLLATE "C", b text, geom geometry, PRIMARY KEY (a, b));
		INSERT INTO t SELECT chr(first + i), 'x "y"' FROM generate_series(1, 15) i, unnest(ARRAY[64, 96]) first;
		CREATE SCHEMA live; CREATE TABLE live.t (a text COLLATE "en-x-icu", b text, geom geometry, PRIMARY KEY (a, b))`,
		"source: {table: t}", "batch: {rows: 7}")
	r.Refresh("p")
	r.Verify(look)
	r.Exec(`DELETE FROM live.t WHERE a = 'g'; INSERT INTO live.t (a, b, is_active, batch_id) SELECT unnest('{0,H,z}'::text[]), '', true, ''`)
	r.Verify(repair, `missing [g x "y"]`, "extra [0 ]", "extra [H ]", "extra [z ]")
	r.RequireSame("SELECT a, b FROM t", "SELECT a, b FROM live.t_active")
}

func TestABrokenCaptureIsNamed(t *testing.T) {
	r := setup(t, forty, "source: {table: t}")
	r.Refresh("p")
	r.Exec("ALTER TABLE t DISABLE TRIGGER USER; DELETE FROM t WHERE id = 7")
	require.Contains(t, strings.Join(r.Verify(look, "extra 7").Warnings, ""), "until `georefresh backfill p`")
	r.Backfill(workflows.BackfillInput{Pipeline: "p"})

	r.Exec("TRUNCATE t")
	_, err := r.TryVerify(look)
	require.ErrorContains(t, err, "its whole source is yet to be read")
	require.Zero(t, r.Int("SELECT count(failure) FROM georefresh.pipeline"))

	for _, harm := range []string{"ALTER TABLE t DROP name", "DROP TABLE t"} {
		r.Backfill(workflows.BackfillInput{Pipeline: "p"})
		r.Exec(harm)
		_, err = r.TryVerify(look)
		require.ErrorContains(t, err, r.RefreshFails("p"))
	}
}

func TestARepairThatWouldWipeTheMapIsHeld(t *testing.T) {
	r := setup(t, forty, "source: {table: t, capture: watermark, updated_at: updated_at}", "hold: {min_rows: 10}")
	r.Refresh("p")
	r.Exec("DELETE FROM t")
	_, err := r.TryVerify(repair)
	require.ErrorContains(t, err, "would delete 40 of the layer's 40 rows")
	require.EqualValues(t, 40, r.Int("SELECT count(*) FROM live.t_active"))
	require.Zero(t, r.CLI("approve", "p").Status)
	require.Equal(t, "f", r.Text("SELECT drifting FROM georefresh.verdict"))
	r.Verify(look)
}

func TestARepairOfNothingClearsAHeldOne(t *testing.T) {
	r := setup(t, forty, "source: {table: t, capture: watermark, updated_at: updated_at}", "gates: [{type: deletes, share: 0.1}]")
	r.Refresh("p")
	r.Exec("CREATE TABLE kept AS TABLE t; DELETE FROM t WHERE id <= 10")
	_, err := r.TryVerify(repair)
	require.ErrorContains(t, err, "held")
	require.Equal(t, "t", r.Text("SELECT quiet_until > now() FROM georefresh.verdict"), "channels are told of the hold, and not yet of the drift")
	require.Contains(t, r.CLI("status", "p").Stdout, "run that backfill or repair again")
	r.Exec("INSERT INTO t SELECT * FROM kept WHERE id <= 10")
	r.Verify(repair)
	require.Contains(t, r.CLI("status", "p").Stdout, "p: ok")
}

func TestTheChecksumVouchesForRowsThatChangesNeverMentioned(t *testing.T) {
	r := setup(t, `CREATE SCHEMA live; CREATE TABLE live.t (id bigint PRIMARY KEY, name text, geom geometry);
		INSERT INTO live.t VALUES (1, 'earlier'), (2, 'earlier')`, "source: {files: '*.csv', contents: changes, key: [id], settle: 0s}")
	require.NoError(t, os.WriteFile(filepath.Join(r.Dir, "a.csv"), []byte("id,name,lon,lat\n3,sent,1,1\n4,sent,2,2\n"), 0o600))
	r.Refresh("p")
	require.False(t, r.Verify(look).Drifting)

	r.Exec("UPDATE live.t SET name = 'edited' WHERE id = 3")
	require.False(t, r.Verify(look, "different 3").Unexplained)
	r.Exec("UPDATE live.t SET name = 'edited' WHERE id = 1")
	require.True(t, r.Verify(repair, "different 3").Unexplained)
	require.Equal(t, []string{"edited", "earlier", "sent", "sent"}, r.Texts("SELECT name FROM live.t_active ORDER BY id"))
	require.False(t, r.Verify(look).Drifting)
}

func TestTheCommandNamesAllKeysAndSetsItsStatus(t *testing.T) {
	r := setup(t, forty+"INSERT INTO t SELECT i FROM generate_series(41, 150) i", "source: {table: t}")
	r.Refresh("p")
	r.Exec("UPDATE live.t SET name = 'edited'")
	out := r.CLI("verify", "p", "--json")
	var result workflows.VerifyResult
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &result))
	require.Equal(t, []any{1, 150, workflows.DriftedKey{Key: "150", Drift: "different"}}, []any{out.Status, len(result.Keys), result.Keys[149]})

	r.CLI("pause", "p")
	out = r.CLI("verify", "p", "--repair")
	require.Equal(t, 1, out.Status)
	require.Regexp(t, `(?s)p: 0 missing, 0 extra, 150 different.*different +20\n  and 130 more`, out.Stdout)
	require.Contains(t, out.Stderr, "p is paused")
	r.CLI("resume", "p")
	out = r.CLI("verify", "p", "--repair")
	require.Zero(t, out.Status, out.Stderr)
	require.Contains(t, out.Stdout, "repaired p: 0 inserted, 150 updated")
}
