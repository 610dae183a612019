// Package production tests what an operator relies on: secrets, roles, connection
// limits, stopping, and upgrades of the state schema.
package production

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) {
	// Most of the time is spent waiting. The command line is parsed later, and wins.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

const plain = "p: {source: {table: t}, target: {table: live.t}}"

func createTable(db *testenv.DB, name string, rows int) {
	db.Exec(fmt.Sprintf(`
		CREATE TABLE %[1]s (id int PRIMARY KEY, name text, geom geometry(Point, 4326), updated_at timestamptz NOT NULL DEFAULT now());
		INSERT INTO %[1]s SELECT i, 'first', ST_Point(i / 100.0, 1, 4326) FROM generate_series(1, %[2]d) i`, name, rows))
}

// configure is Configure with more top-level keys.
func configure(r *rig.Rig, pipelines, more string) {
	r.T.Helper()
	r.Configure(pipelines)
	require.NoError(r.T, os.Rename(r.ConfigWith("more", more), r.ConfigFile))
}

// awaitName waits until a target has so many rows of a name.
func awaitName(r *rig.Rig, target, name string, rows int64) {
	r.T.Helper()
	r.Eventually(target+" has the name "+name, func() bool {
		return r.Int("SELECT count(*) FROM "+target+" WHERE name = $1", name) == rows
	})
}

var listening = regexp.MustCompile(`msg="worker listening" address=(\S+)`)

// workerURL returns that of the first worker to listen.
func workerURL(r *rig.Rig) string {
	r.T.Helper()
	r.Eventually("a worker listens", func() bool { return listening.MatchString(r.Log()) })
	return "http://" + listening.FindStringSubmatch(r.Log())[1]
}

// ask sends a request, with a bearer token unless that is empty.
func ask(t testing.TB, method, url, token string, body io.Reader) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	require.NoError(t, err)
	if request.Header.Set("Content-Type", "application/json"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func get(t testing.TB, url string) (status int, answer string) {
	t.Helper()
	return ask(t, http.MethodGet, url, "", nil)
}

// succeed runs a command that must succeed, and returns what it has printed.
func succeed(r *rig.Rig, args ...string) string {
	r.T.Helper()
	out := r.CLI(args...)
	require.Zero(r.T, out.Status, "%v: %s%s", args, out.Stdout, out.Stderr)
	return out.Stdout
}

func awaitLog(r *rig.Rig, text string) {
	r.T.Helper()
	r.Eventually("the log says "+text, func() bool { return strings.Contains(r.Log(), text) })
}

// awaitReady waits until a worker's /readyz has a status, and returns the answer.
func awaitReady(r *rig.Rig, url string, want int) (answer string) {
	r.T.Helper()
	r.Eventually(fmt.Sprint("/readyz answers ", want), func() bool {
		var status int
		status, answer = get(r.T, url+"/readyz")
		return status == want
	})
	return answer
}
