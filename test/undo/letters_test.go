package undo

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/letters"
	"github.com/georefresh/georefresh/internal/rig"
)

func TestExport(t *testing.T) {
	f := open(t, `
		CREATE TABLE t (id integer PRIMARY KEY, name text, geom geometry);
		INSERT INTO t VALUES (3, 'good', 'SRID=4326;POINT(3 3)')`, "transform: {repair: never, empty: quarantine}")
	require.JSONEq(t, `{"type": "FeatureCollection", "name": "dead_letters", "features": []}`, f.CLI("dlq", "export", "p").Stdout)
	f.change("")
	f.change(`UPDATE t SET geom = 'SRID=4326;POINT(3 95)';
		INSERT INTO t VALUES
			(1, 'bow "tie"', 'SRID=4326;POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))'),
			(2, 'projected', 'SRID=3857;POLYGON((-9 -9, 9 9, 9 -9, -9 9, -9 -9))'),
			(4, 'absent', NULL),
			(5, 'NaN', ST_SetSRID(ST_MakeLine(ARRAY[ST_Point(0, 0), ST_Point('NaN', 1), ST_Point(2, 2)]), 4326)),
			(6, 'curved', 'SRID=4326;CURVEPOLYGON(CIRCULARSTRING(0 0, 2 0, 0 0), (0 0, 9 9, 9 0, 0 0))'),
			(7, 'no SRID', 'POINT(7 7)'),
			(8, 'unknown SRID', 'SRID=998877;POINT(8 8)'),
			(9, 'out of reach', 'SRID=27700;POINT(1e30 8)')`)
	// As a file can bring them: a ring that is not closed, and bytes that are no shape.
	f.Exec(`INSERT INTO georefresh.dead_letter (pipeline_id, key, reason, rejected, batch, geom) VALUES
		(1, '{10}', 'open', false, 9, decode('0103000020E61000000100000004000000' || repeat('0', 32) ||
			'000000000000F03F' || repeat('0', 16) || repeat('000000000000F03F', 2) || repeat('0', 16) || '000000000000F03F', 'hex')),
		(1, '{NULL,"line 3"}', 'garbled', false, 9, '\x01ff')`)

	path := filepath.Join(f.Dir, "letters.geojson")
	var report struct{ Exported int }
	f.report(&report, "dlq", "export", "p", "--output", path)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var exported struct {
		Features []struct {
			Properties map[string]any
			Geometry   struct{ Type string }
		}
	}
	require.NoError(t, json.Unmarshal(text, &exported))
	require.Len(t, exported.Features, report.Exported)
	var got [][]any
	for _, feature := range exported.Features {
		p := feature.Properties
		got = append(got, []any{p["key"], feature.Geometry.Type, p["last_good"], p["unplaced_geometry"], p["fault"], p["fault_longitude"]})
	}
	require.Equal(t, [][]any{
		{"1", "Polygon", false, nil, "SRID=4326;POINT(1 1)", 1.0},
		{"2", "Polygon", false, nil, "SRID=3857;POINT(0 0)", 0.0},
		{"3", "Point", true, "SRID=4326;POINT(3 95)", "SRID=4326;POINT(3 95)", nil},
		{"4", "", false, nil, nil, nil},
		{"5", "", false, "SRID=4326;LINESTRING(0 0,NaN 1,2 2)", "SRID=4326;POINT(NaN 1)", nil},
		{"6", "Polygon", false, nil, got[5][4], got[5][5]},
		{"7", "", false, "POINT(7 7)", nil, nil},
		{"8", "", false, "SRID=998877;POINT(8 8)", nil, nil},
		{"9", "", false, "SRID=27700;POINT(1e+30 8)", "SRID=27700;POINT(1e+30 8)", nil},
		{"10", "Polygon", false, nil, nil, nil},
		{nil, "", false, "01ff", nil, nil},
	}, got)
	require.NotNil(t, got[5][5], "the curve's fault has a place")
	require.Contains(t, exported.Features[0].Properties["reason"], "Self-intersection")
	require.Equal(t, map[string]any{"id": "1", "name": `bow "tie"`}, exported.Features[0].Properties["payload"])
}

func TestRetryAndDrop(t *testing.T) {
	f := open(t, tenRows+"ALTER TABLE t ADD at timestamptz NOT NULL DEFAULT now()", "")
	// A watermark sees no hard delete, and reads rejected deletes again.
	f.configure(", capture: watermark, updated_at: at, where: name <> 'gone'", "hold: {min_rows: 5}")
	f.change("")
	f.Exec("UPDATE t SET name = 'gone', at = now() WHERE id > 4")
	f.RefreshFails("p")
	f.report(new(any), "reject", "p")
	f.change(`ALTER TABLE live.t ADD CONSTRAINT picky CHECK (name <> 'odd'); UPDATE t SET name = 'odd', at = now() WHERE id <= 2;
		UPDATE t SET geom = ST_Point(0, 95, 4326), at = now() WHERE id IN (3, 4)`)
	f.Exec("ALTER TABLE live.t DROP CONSTRAINT picky; DELETE FROM t WHERE id = 3")

	var retry letters.Retry
	f.report(&retry, "dlq", "retry", "p", "--all")
	require.Equal(t, letters.Retry{Retried: 4, Cleared: 3, Failed: 1, Rejected: 6}, retry)
	f.report(&retry, "dlq", "retry", "p", "005")
	require.Equal(t, letters.Retry{Retried: 1, Cleared: 1}, retry)
	require.Equal(t, []string{"1 odd", "2 odd", "4 n4", "6 n6"}, f.Texts("SELECT id || ' ' || name FROM live.t_active WHERE id <= 6 ORDER BY id"))

	require.Equal(t, 2, f.CLI("dlq", "drop", "p").Status)
	require.Equal(t, 2, f.CLI("dlq", "drop", "p", "4", "--all").Status)
	require.Contains(t, f.CLI("dlq", "drop", "p", "five").Stderr, "has no dead letter with the key five")
	require.Equal(t, "p: 1 dead letter dropped\n", f.CLI("dlq", "drop", "p", "4").Stdout)
	require.Equal(t, "p: 5 dead letters dropped\n", f.CLI("dlq", "drop", "p", "--all").Stdout)
	require.EqualValues(t, 8, f.Int("SELECT count(*) FROM live.t_active"))
}

func TestLettersOfACarriedSource(t *testing.T) {
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Configure("p:\n\tsource: {files: '*.csv', contents: changes, key: [id], settle: 0s}\n\ttarget: {table: live.t}")
	f.StartWorker()
	deliver := func(name, rows string) {
		require.NoError(t, os.WriteFile(filepath.Join(f.Dir, name), []byte("id,lon,lat\n"+rows), 0o600))
		f.Refresh("p")
		require.NoError(t, os.Remove(filepath.Join(f.Dir, name)))
	}
	deliver("1.csv", "1,1,1\n")
	f.Exec("ALTER TABLE live.t ADD CONSTRAINT picky CHECK (id <> 2)")
	deliver("2.csv", "2,2,2\n,3,3\n4,4,4\n")
	f.Exec("ALTER TABLE live.t DROP CONSTRAINT picky; UPDATE georefresh.pipeline SET paused = true")

	var retry letters.Retry
	f.report(&retry, "dlq", "retry", "p", "2")
	require.Equal(t, letters.Retry{Retried: 1, Waiting: 1}, retry)
	f.resume()
	f.report(&retry, "dlq", "retry", "p", "--all")
	require.Equal(t, letters.Retry{Retried: 2, Cleared: 1, Failed: 1}, retry)
	require.EqualValues(t, 3, f.Int("SELECT count(*) FROM live.t_active"))

	f.report(new(any), "dlq", "drop", "p", "--all")
	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.inbox_row WHERE keyless"))
}
