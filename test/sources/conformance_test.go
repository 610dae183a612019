package sources

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/workflows"
)

// story is one pipeline's life. Each chapter begins where the last has ended.
type story struct {
	*fixture
	worker *os.Process
	// loaded is the first load's last batch.
	loaded int64
}

var chapters = []struct {
	name string
	tell func(*story)
	// ofCapture is set where the format of the records plays no part.
	ofCapture bool
}{
	{"the first run loads the layer", (*story).load, false},
	{"changes arrive, and purge their tiles", (*story).change, false},
	{"they are undone, and come back after a resume", (*story).undo, true},
	{"a bad row costs one row", (*story).spoil, false},
	{"drift is named and repaired", (*story).drift, true},
	{"a mass delete is held", (*story).wipe, true},
	{"a killed worker loses and doubles nothing", (*story).kill, true},
	{"an edited definition reads all again", (*story).redefine, true},
	{"columns come, widen and go", (*story).reshape, false},
	{"a follower applies changes as they come", (*story).follow, false},
	{"removing it leaves only the target", (*story).remove, false},
}

// variants share their capture with another driver. They leave its chapters to that one, unless asked for the whole story.
var variants = []string{"csv", "geojson-url", "geopackage", "kafka-json", "shapefile"}

func TestConformance(t *testing.T) {
	rig.Binary(t)
	forEachDriver(t, allDrivers(), 8, func(t *testing.T, name string) {
		brief := slices.Contains(variants, name) && os.Getenv("GEOREFRESH_TEST_STORY") != "whole"
		s := &story{fixture: open(t, name, func(f *fixture) { f.Exec(insert(1, 40)) })}
		for _, chapter := range chapters {
			if !brief || !chapter.ofCapture {
				t.Log(chapter.name)
				chapter.tell(s)
			}
		}
	})
}

// Row i lies at longitude i, in a tile of its own.
func insert(from, to int) string {
	return fmt.Sprintf(`INSERT INTO truth SELECT i, 'Zürich, "' || i || '"', 'CH', 'PPL', '0' || i, 100 * i, ST_Point(i, 10, 4326)
		FROM generate_series(%d, %d) i;`, from, to)
}

const zoom = 10

var settings = []string{
	"batch: {rows: 25}", "hold: {min_rows: 20}",
	fmt.Sprintf("tiles: {minzoom: %d, maxzoom: %[1]d, buffer: 0, purge: [{type: list, dir: expired}]}", zoom),
}

// report runs a command that must succeed, and returns its JSON.
func (s *story) report(args ...string) (report map[string]any) {
	s.T.Helper()
	out := s.CLI(append(args, "--json")...)
	require.Zero(s.T, out.Status, out.Stdout+out.Stderr)
	require.NoError(s.T, json.Unmarshal([]byte(out.Stdout), &report))
	return report
}

// purged returns the distinct tiles that the batches after one have listed.
func (f *fixture) purged(after int64) (tiles []string) {
	for batch := f.Int("SELECT last_batch FROM georefresh.pipeline"); batch > after; batch-- {
		lists, err := filepath.Glob(filepath.Join(f.Dir, "expired", "p", fmt.Sprint(batch), "*"))
		require.NoError(f.T, err)
		for _, list := range lists {
			text, err := os.ReadFile(list)
			require.NoError(f.T, err)
			require.Equal(f.T, ".tiles", filepath.Ext(list))
			tiles = append(tiles, strings.Fields(string(text))...)
		}
	}
	slices.Sort(tiles)
	return slices.Compact(tiles)
}

func (s *story) load() {
	s.configure("", settings...)
	s.report("check")
	s.worker = s.SpawnWorker()
	s.loaded = s.refresh(counts{Inserted: 40}).LastBatch
	s.Exec("CREATE TABLE loaded AS SELECT to_jsonb(t) - 'batch_id' AS content FROM live.t t")
	s.requireConverged("true")

	s.publish()
	require.Zero(s.T, s.refresh(counts{}).Batches)
}

func (s *story) change() {
	before := s.Int("SELECT last_batch FROM georefresh.pipeline")
	s.edit(`UPDATE truth SET name = NULL WHERE id = 1; UPDATE truth SET geom = ST_Point(100, 10, 4326) WHERE id = 2;
		DELETE FROM truth WHERE id = 3; UPDATE truth SET id = 50 WHERE id = 4;` + insert(41, 41))
	foreseen := s.report("refresh", "p", "--dry-run")
	require.Equal(s.T, []any{2.0, 2.0, 2.0}, []any{foreseen["inserted"], foreseen["updated"], foreseen["deleted"]})

	s.refresh(counts{Inserted: 2, Updated: 2, Deleted: 2})
	s.requireConverged("true")
	var tiles []string
	for _, longitude := range []float64{1, 2, 100, 3, 4, 41} {
		tiles = append(tiles, rig.TileAt(zoom, longitude, 10).String())
	}
	require.ElementsMatch(s.T, tiles, s.purged(before))
	require.EqualValues(s.T, 6, s.Int("SELECT count(*) FROM live.t WHERE batch_id IN (SELECT key FROM georefresh.batch WHERE number > $1)", before))
}

func (s *story) undo() {
	_, err := s.Wait(s.Start("", workflows.Rollback, workflows.RollbackInput{Pipeline: "p", To: &s.loaded}))
	require.NoError(s.T, err)
	s.RequireSame("TABLE loaded", "SELECT to_jsonb(t) - 'batch_id' FROM live.t t")
	require.GreaterOrEqual(s.T, s.report("status", "p")["lag"].(map[string]any)["changes"], 6.0)
	s.Exec("UPDATE georefresh.pipeline SET paused = false")
	s.refresh(counts{Inserted: 2, Updated: 2, Deleted: 2})
	s.requireConverged("true")
}

func (s *story) spoil() {
	s.edit("UPDATE truth SET geom = ST_Point(5, 95, 4326) WHERE id = 5;" + insert(3, 3))
	s.refresh(counts{Inserted: 1, Failed: 1})
	require.Contains(s.T, s.Text("SELECT reason FROM georefresh.dead_letter WHERE key = '{5}' AND payload ->> 'admin_code' = '05'"), "out of range")
	require.Equal(s.T, "POINT(5 10)", s.Text("SELECT ST_AsText(geom) FROM live.t_active WHERE id = 5"))

	s.edit("UPDATE truth SET geom = ST_Point(5, 11, 4326) WHERE id = 5")
	s.refresh(counts{Updated: 1})
	require.Zero(s.T, s.Int("SELECT count(*) FROM georefresh.dead_letter"))
}

func (s *story) drift() {
	s.Exec(`UPDATE live.t SET name = 'edited' WHERE id = 9; DELETE FROM live.t WHERE id = 30;
		INSERT INTO live.t (id, is_active, batch_id) VALUES (77, true, 'by hand')`)
	s.edit("UPDATE truth SET name = 'in flight' WHERE id = 10")
	want := []string{"different 9", "missing 30", "extra 77"}
	result := s.Verify(workflows.VerifyInput{Pipeline: "p", Repair: true}, want...)
	require.Equal(s.T, counts{Inserted: 1, Updated: 1, Deleted: 1}, countsOf(*result.Repair))
	s.refresh(counts{Updated: 1})
	s.requireConverged("true")
}

// The deletes take two batches, neither of which would be held alone.
func (s *story) wipe() {
	s.edit(insert(101, 125))
	s.refresh(counts{Inserted: 25})
	s.edit("DELETE FROM truth WHERE id > 30")
	require.Contains(s.T, s.RefreshFails("p"), "would delete 37 of the layer's 66 rows")
	require.EqualValues(s.T, 66, s.Int("SELECT count(*) FROM live.t_active"))
	s.report("approve", "p")
	s.requireConverged("true")
}

// The worker dies within the second of three batches, whose write waits for a lock.
func (s *story) kill() {
	before := s.Int("SELECT last_batch FROM georefresh.pipeline")
	s.Exec(fmt.Sprintf(`
		CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF (SELECT last_batch FROM georefresh.pipeline) > %d THEN PERFORM pg_advisory_xact_lock(7); END IF;
			RETURN NULL;
		END $$;
		CREATE TRIGGER gate AFTER INSERT ON live.t FOR EACH STATEMENT EXECUTE FUNCTION gate()`, before))
	gate := s.Begin()
	_, err := gate.Exec(s.T.Context(), "SELECT pg_advisory_lock(7)")
	require.NoError(s.T, err)

	s.edit(insert(-60, -1))
	run := s.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"})
	s.Eventually("a batch waits at the gate", func() bool {
		return s.Int("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") > 0
	})
	require.NoError(s.T, s.worker.Kill())
	require.NoError(s.T, gate.Rollback(s.T.Context()))
	s.StartWorker()

	result, err := s.Wait(run)
	require.NoError(s.T, err)
	require.Equal(s.T, counts{Inserted: 60}, countsOf(result))
	require.EqualValues(s.T, 60, s.Int("SELECT sum(inserted + updated + deleted) FROM georefresh.batch WHERE number > $1", before))
	s.requireConverged("true")
	s.edit("DELETE FROM truth WHERE id < -20")
	s.refresh(counts{Deleted: 40})
}

func (s *story) redefine() {
	s.configure("population < 2600", settings...)
	s.refresh(counts{Deleted: 5})
	s.requireConverged("population < 2600")
	s.edit("UPDATE truth SET population = 5100 - population WHERE id IN (25, 26)")
	s.refresh(counts{Inserted: 1, Deleted: 1})
	s.edit("DELETE FROM truth WHERE population >= 2600")
}

func (s *story) reshape() {
	const hasNote = "SELECT count(*) FROM information_schema.columns WHERE table_schema = 'live' AND column_name = 'note'"
	s.edit("ALTER TABLE truth ADD note text; UPDATE truth SET note = 'private ' || id; UPDATE truth SET name = 'new' WHERE id = 6")
	s.refresh(counts{Updated: 1})
	require.Zero(s.T, s.Int(hasNote))
	require.Contains(s.T, s.CLI("status", "p").Stdout, "note")
	s.report("approve", "p")
	s.requireConverged("true")

	s.edit("ALTER TABLE truth ALTER population TYPE numeric; UPDATE truth SET population = 0.5 WHERE id = 7")
	require.Zero(s.T, s.Refresh("p").RowsFailed)
	s.requireConverged("true")

	if s.omitsNulls {
		return
	}
	s.edit("ALTER TABLE truth DROP country; UPDATE truth SET name = 'later' WHERE id = 6")
	require.Regexp(s.T, `"country".*georefresh backfill p`, s.RefreshFails("p"))
	require.Equal(s.T, "new CH", s.Text("SELECT name || ' ' || country FROM live.t WHERE id = 6"))
	s.Backfill(workflows.BackfillInput{Pipeline: "p"})
	s.requireConverged("true")
}

func (s *story) follow() {
	run := s.Follow("p")
	s.edit("UPDATE truth SET name = 'followed' WHERE id = 8")
	s.Eventually("the change has arrived", func() bool { return s.Text("SELECT name FROM live.t WHERE id = 8") == "followed" })
	require.NoError(s.T, s.Client.TerminateWorkflow(context.Background(), run.GetID(), "", "the chapter is over"))
}

func (s *story) remove() {
	s.report("remove", "p", "--yes")
	s.requireConverged("true")
	require.Empty(s.T, s.Texts(`
		SELECT tablename FROM pg_tables WHERE schemaname = 'georefresh' AND tablename <> 'migration'
			AND query_to_xml(format('SELECT FROM georefresh.%I LIMIT 1', tablename), false, true, '')::text <> ''
		UNION ALL SELECT tgname FROM pg_trigger WHERE tgname ~ 'georefresh'
		UNION ALL SELECT pubname FROM pg_publication
		UNION ALL SELECT slot_name FROM pg_replication_slots WHERE database = current_database()`))
}
