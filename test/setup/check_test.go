package setup

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/check"
	"github.com/georefresh/georefresh/workflows"
)

func TestCheckChangesNothing(t *testing.T) {
	f := setup(t, "")
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the webhook was called") }))
	defer webhook.Close()
	f.Configure("p: {source: {table: t}, target: {table: live.t}, tiles: {purge: [{type: list, dir: expired}, {type: webhook, url: '" + webhook.URL + "'}]}}")
	before := catalog(f.DB)

	found := f.check(0)
	found.require(t, check.Change, "creates the state")
	found.require(t, check.Change, "installs the capture trigger on public.t", "CREATE TRIGGER")
	found.require(t, check.Change, "creates the target live.t", "CREATE TABLE", "CREATE OR REPLACE VIEW", "USING gist")
	require.Contains(t, f.CLI("check").Stdout, "Checked p: 0 errors, 0 warnings, 4 changes.")
	require.Contains(t, f.CLI("check", "--sql").Stdout, "CREATE TRIGGER")

	require.Equal(t, before, catalog(f.DB))
	require.NoDirExists(t, filepath.Join(f.Dir, "expired"))
}

func TestCheckRefusesWhatDoesNotFit(t *testing.T) {
	f := setup(t, "CREATE TABLE keyless (geom geometry); CREATE TABLE flat (id int PRIMARY KEY)")
	f.Configure(`
absent: {source: {table: absent}, target: {table: live.a}}
keyless: {source: {table: keyless}, target: {table: live.b}}
flat: {source: {table: flat}, target: {table: live.c}}
filter: {source: {table: t, where: absent = ''}, target: {table: live.d}}
expression: {source: {table: t}, transform: {expressions: {x: nope(id)}}, target: {table: live.e}}
watermark: {source: {table: t, capture: watermark, updated_at: name}, target: {table: live.f}}
good: {source: {table: t}, target: {table: live.g}}`)

	found := f.check(2)
	for pipeline, remedy := range map[string]string{
		"absent": "source.table", "keyless": "source.key", "flat": "no geometry",
		"filter": "source.where", "expression": "transform.expressions", "watermark": "source.updated_at",
	} {
		found.require(t, check.Error, remedy)
		require.Equal(t, pipeline, found[found.find(check.Error, remedy)].Pipeline)
	}
	f.check(0, "good")
	require.Equal(t, 2, f.CLI("check", "--sql").Status, "no SQL mends these")
	require.Equal(t, 2, f.CLI("check", "unknown").Status)
	require.Equal(t, 2, f.CLI("check", "--part", "source").Status)
}

// hangsUp returns the address of a server that closes every connection.
func hangsUp(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_ = conn.Close()
		}
	}()
	return l.Addr().String()
}

func TestCheckWithServersDown(t *testing.T) {
	f := setup(t, "")
	f.Configure(plain)
	out := f.run([]string{"TEMPORAL_ADDRESS=" + hangsUp(t)}, "check")
	require.Equal(t, 0, out.Status)
	require.Contains(t, out.Stdout, "warning  no Temporal server answers")

	down := "postgres://me:hunter2@" + hangsUp(t) + "/gis"
	f.Configure("p: {source: {table: t, database: '" + down + "'}, target: {table: live.t}}")
	f.check(1).require(t, check.Error, "the source database cannot be reached")

	f.DatabaseURL = down
	f.Configure(plain)
	out = f.CLI("check")
	require.Equal(t, 1, out.Status)
	require.Contains(t, out.Stdout, "the target database cannot be reached")
	require.NotContains(t, out.Stdout+out.Stderr, "hunter2")
}

func TestCheckFollowsTheDefinition(t *testing.T) {
	f := setup(t, "")
	f.Configure(plain)
	older := filepath.Join(f.Dir, "older.yml")
	f.ConfigureAt(older, plain)
	f.StartWorker()
	f.Refresh("p")
	require.Empty(t, f.check(0))

	f.Configure("p: {source: {table: t, where: id > 1}, transform: {exclude: [name]}, target: {table: live.t}}")
	found := f.check(0)
	found.require(t, check.Change, "edited (source.where, transform.exclude)", "backfill")
	found.require(t, check.Change, "alters the target", `DROP COLUMN "name"`)

	f.Refresh("p")
	require.Empty(t, f.check(0))
	found = f.check(0, "--config", older)
	found.require(t, check.Warning, "older than the stored definition")
	require.Len(t, found, 1)

	f.Configure("q: {source: {table: t}, target: {table: live.t}}")
	f.check(2).require(t, check.Error, "georefresh remove p")
}

func TestCheckFindsWhatHasBroken(t *testing.T) {
	f := setup(t, "")
	f.Configure(plain)
	f.StartWorker()
	f.Refresh("p")

	f.Exec("ALTER TABLE t ADD secret text; TRUNCATE t; DROP VIEW live.t_active")
	found := f.check(0)
	found.require(t, check.Warning, `not copied: "secret"`, "georefresh approve p")
	found.require(t, check.Change, "reads the whole source", "truncated")
	found.require(t, check.Warning, "georefresh backfill p", "VIEW")

	f.Exec("ALTER TABLE t DISABLE TRIGGER USER; ALTER TABLE live.t DROP name")
	found = f.check(2)
	found.require(t, check.Error, "is disabled", "georefresh backfill p")
	found.require(t, check.Error, `lost its columns "name"`, "georefresh backfill p")

	f.Exec("ALTER TABLE t ALTER name TYPE varchar(9)")
	f.check(2).require(t, check.Error, "has changed from text to character varying(9)", "georefresh backfill p")

	f.Backfill(workflows.BackfillInput{Pipeline: "p"})
	require.Len(t, f.check(0), 1, "the remedy leaves only the new column")
}

func TestCheckWarnsOfAWeakWatermark(t *testing.T) {
	f := setup(t, `
		CREATE SEQUENCE versions CACHE 20;
		CREATE TABLE counted (id int PRIMARY KEY, geom geometry(Point, 4326), version bigint DEFAULT nextval('versions'));
		CREATE TABLE sound (LIKE t INCLUDING ALL);
		CREATE INDEX ON sound (updated_at, id);
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at = now(); RETURN NEW; END';
		CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON sound FOR EACH ROW EXECUTE FUNCTION touch()`)
	f.Configure(`
p: {source: {table: t, capture: watermark, updated_at: updated_at}, target: {table: live.t}}
counted: {source: {table: counted, capture: watermark, updated_at: version}, target: {table: live.counted}}
sound: {source: {table: sound, capture: watermark, updated_at: updated_at}, target: {table: live.sound}}`)

	found := f.check(0, "p")
	found.require(t, check.Warning, "no index", "CREATE INDEX ON public.t")
	found.require(t, check.Warning, "the application must", "BEFORE INSERT OR UPDATE")
	found.require(t, check.Warning, "hard deletes", "source.where")
	f.check(0, "counted").require(t, check.Warning, "ALTER SEQUENCE versions CACHE 1")
	require.Contains(t, f.CLI("check", "sound").Stdout, "0 errors, 1 warning,", "only hard deletes are left")
}

func TestCheckWarnsOfAUniqueIndexOverDeletedRows(t *testing.T) {
	f := setup(t, `
		CREATE TABLE whole (id bigint PRIMARY KEY, name text UNIQUE, geom geometry(Point, 4326));
		CREATE TABLE hard (LIKE whole INCLUDING ALL);
		CREATE TABLE partial (id bigint PRIMARY KEY, name text, geom geometry(Point, 4326), is_active boolean);
		CREATE UNIQUE INDEX ON partial (name) WHERE is_active`)
	f.Configure(`
whole: {source: {table: t}, target: {table: whole}}
hard: {source: {table: t}, target: {table: hard, deletes: hard}}
partial: {source: {table: t}, target: {table: partial}}`)

	found := f.check(0)
	found.require(t, check.Warning, "whole_name_key", "soft-deleted", "deletes: hard")
	found.require(t, check.Change, "public.whole exists and is used in place")
	require.Contains(t, f.CLI("check").Stdout, "0 errors, 1 warning,")
}

func TestCheckWarnsOfSRIDsAndTileLists(t *testing.T) {
	f := setup(t, "CREATE TABLE bare (id int PRIMARY KEY, geom geometry); INSERT INTO bare VALUES (1, 'POINT(1 2)'), (2, NULL)")
	require.NoError(t, os.WriteFile(filepath.Join(f.Dir, "file"), nil, 0o600))
	f.Configure(`
bare: {source: {table: bare}, target: {table: live.a}}
assumed: {source: {table: bare, srid: 4326}, target: {table: live.b}}
filtered: {source: {table: bare, where: id > 1}, target: {table: live.c}}
other: {source: {table: t, srid: 27700}, target: {table: live.d}}
list: {source: {table: t}, target: {table: live.e}, tiles: {purge: [{type: list, dir: file/expired},
	{type: disk, dir: missing, path: "{z}/{x}/{y}.png"}, {type: nginx, setup: own, url: "http://127.0.0.1/{z}/{x}/{y}"}]}}`)

	found := f.check(0)
	found.require(t, check.Warning, "no SRID", "source.srid")
	found.require(t, check.Warning, "SRID 4326", "source.srid is 27700")
	found.require(t, check.Warning, "tile lists", "cannot be written")
	found.require(t, check.Warning, "missing", "cannot be deleted")
	found.require(t, check.Warning, "nginx", "no way to purge the whole layer")
	require.Contains(t, f.CLI("check").Stdout, "0 errors, 5 warnings,")
}
