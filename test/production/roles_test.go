package production

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/console"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/server"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/internal/testenv"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(?:sql\n-- in (\\w+)|sh)\n(.*?)```")
	captures  = []string{"trigger", "logical", "watermark", "snapshot"}
)

const feature = `{"type":"Feature","id":1,"properties":{"name":"pushed"},"geometry":{"type":"Point","coordinates":[1,1]}}`

// installation has the roles of docs/roles.md, and a configuration for each kind of process.
type installation struct {
	*rig.Rig
	source                   *testenv.DB
	serverFile, operatorFile string
}

// install follows the page from top to bottom, with this test's names in place of the page's.
func install(t *testing.T) installation {
	in := installation{Rig: rig.New(t), source: testenv.NewDB(t)}
	in.source.Exec("CREATE SCHEMA land")
	createTable(in.source, "land.parcels", 3)
	databases := map[string]*testenv.DB{"maps": in.DB, "gis": in.source}
	names, urls := map[string]string{}, map[string]string{}
	for name, db := range databases {
		names[name] = db.Name
		db.Exec("REVOKE ALL ON DATABASE " + db.Name + " FROM PUBLIC")
	}
	for _, role := range []string{"maps_worker", "maps_reader", "maps_server", "maps_operator"} {
		names[role], urls[role] = in.NewRole() // dropped after the source, where they have rights too
	}
	write := func(path, home, source string) {
		pipelines := `pushed: {source: {push: {token: "${ROLES_TEST_TOKEN}"}}, target: {table: live.pushed}}` + "\n"
		for _, capture := range captures {
			pipelines += fmt.Sprintf("%s: {source: {table: land.parcels, capture: %[1]s, updated_at: updated_at, database: %q}, target: {table: live.%[1]s}}\n",
				capture, strings.Replace(urls[source], in.Name, in.source.Name, 1))
		}
		in.DatabaseURL = urls[home]
		in.ConfigureAt(path, pipelines)
	}
	in.serverFile, in.operatorFile = filepath.Join(in.Dir, "server.yml"), filepath.Join(in.Dir, "operator.yml")
	write(in.serverFile, "maps_server", "maps_operator")
	write(in.operatorFile, "maps_operator", "maps_operator")
	write(in.ConfigFile, "maps_worker", "maps_reader")

	page, err := os.ReadFile("../../docs/roles.md")
	require.NoError(t, err)
	for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
		if db := databases[block[1]]; db != nil {
			db.Exec(regexp.MustCompile(`\b(maps\w*|gis)\b`).ReplaceAllStringFunc(block[2], func(name string) string { return names[name] }))
			continue
		}
		for line := range strings.Lines(block[2]) {
			command, _, piped := strings.Cut(line, "| psql")
			if out := succeed(in.Rig, strings.Fields(command)[1:]...); piped {
				in.source.Exec(out)
			}
		}
	}
	return in
}

func TestTheDocumentedRightsWillDo(t *testing.T) {
	t.Setenv("ROLES_TEST_TOKEN", "Roles-token")
	in := install(t)
	succeed(in.Rig, "check")
	url, _ := in.ServeAt(in.serverFile, func(r *pipeline.Runtime) server.Options {
		return server.Options{Console: console.New(r, console.Options{})}
	})
	code, answer := ask(t, http.MethodPost, url+"/ingest/pushed", "Roles-token", strings.NewReader(feature))
	require.Equal(t, http.StatusAccepted, code, answer)

	in.StartWorker()
	require.EqualValues(t, 1, in.Refresh("pushed").Inserted)
	for _, p := range captures {
		require.EqualValues(t, 3, in.Refresh(p).Inserted, p)
	}
	in.source.Exec(`UPDATE land.parcels SET name = 'second', updated_at = now() WHERE id = 1;
		UPDATE land.parcels SET geom = ST_Point(1, 95, 4326), updated_at = now() WHERE id = 2`)

	var all []status.Pipeline
	require.NoError(t, json.Unmarshal([]byte(succeed(in.Rig, "status", "--json", "-c", in.operatorFile)), &all))
	require.Len(t, all, 1+len(captures))
	for _, s := range all {
		if s.Name == "logical" {
			require.Contains(t, s.LagUnknown, "REPLICATION")
		} else {
			require.NotNil(t, s.Lag, "%s: %s", s.Name, s.LagUnknown)
		}
	}
	for _, p := range captures {
		result := in.Refresh(p)
		require.Equal(t, []int64{1, 1}, []int64{result.Updated, result.RowsFailed}, p)
	}
	require.Len(t, in.FeaturesAt(url+"/tiles/trigger/0/0/0.mvt"), 3)
	for _, path := range []string{"/tiles/trigger.json", "/api/pipelines", "/api/pipelines/trigger/letters", "/healthz", "/metrics"} {
		code, answer := get(t, url+path)
		require.Equal(t, http.StatusOK, code, answer)
		require.NotContains(t, answer, "permission denied for")
	}

	for _, command := range [][]string{{"batches", "trigger"}, {"dlq", "list", "trigger"}, {"dlq", "export", "trigger"}, {"history", "trigger", "1"}} {
		succeed(in.Rig, append(command, "-c", in.operatorFile)...)
	}
	for _, file := range []string{in.operatorFile, in.serverFile} {
		require.Contains(t, in.CLI("pause", "trigger", "-c", file).Stderr, "permission denied")
	}
	in.Exec("DELETE FROM live.watermark WHERE id = 3")
	for _, command := range []string{
		"dlq retry snapshot 2", "dlq drop snapshot --all --yes", "verify watermark --repair",
		"rollback trigger --to 1 --yes", "resume trigger", "backfill trigger", "verify trigger", "remove logical --yes",
	} {
		succeed(in.Rig, strings.Fields(command)...)
	}
	require.EqualValues(t, 3, in.Int("SELECT count(*) FROM live.watermark"))
	require.NotContains(t, in.Log(), "permission denied for")
}
