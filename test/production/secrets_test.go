package production

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"

	"github.com/georefresh/georefresh/internal/console"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/internal/server"
	"github.com/georefresh/georefresh/internal/source/kafka/kafkatest"
	"github.com/georefresh/georefresh/workflows"
)

// marker is in every secret, and short enough to show in one that a message has cut off.
const marker = "Zq7x"

// echo quotes the request's credentials: in a refusal, or with the status 200 where a file should be.
func echo(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	quoted := fmt.Sprintf("%s %s %s %s", r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.URL.RawQuery, password)
	w.Header().Set("ETag", fmt.Sprintf("%q", quoted))
	switch {
	case strings.HasSuffix(r.URL.Path, "/whole.csv"):
		fmt.Fprintf(w, "bad credentials %s\n", quoted)
	case strings.HasSuffix(r.URL.Path, "/part.geojsonl"):
		fmt.Fprintf(w, "%s\n{\"expired\": %s}\n", feature, quoted)
	default:
		http.Error(w, quoted+r.URL.Path, http.StatusForbidden)
	}
}

// hangUp returns the address of a server that closes each connection.
func hangUp(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func configureSecrets(r *rig.Rig, t *testing.T) {
	for _, name := range []string{"FILE_TOKEN", "PATH_KEY", "FILE_LOGIN", "SASL", "PUSH", "FASTLY", "GEOSERVER", "PAGER", "TEMPORAL_API_KEY"} {
		t.Setenv(name, marker+"-"+name)
	}
	t.Setenv("TEMPORAL_TLS", "false")
	remote := httptest.NewServer(http.HandlerFunc(echo))
	t.Cleanup(remote.Close)
	var role string
	role, r.DatabaseURL = r.NewRole()
	home, err := url.Parse(r.DatabaseURL)
	require.NoError(t, err)
	home.User = url.UserPassword(role, marker+"/database")
	r.DatabaseURL = home.String()
	createTable(r.DB, "t", 2)
	r.Exec(fmt.Sprintf("ALTER ROLE %s SUPERUSER PASSWORD '%s/database'", role, marker))

	configure(r, strings.NewReplacer("MARK", marker, "REMOTE", remote.Listener.Addr().String(), "DOWN", hangUp(t),
		"HOST", home.Hostname(), "PORT", home.Port(),
		"KAFKA", kafkatest.New(t, 1, kfake.EnableSASL(), kfake.Superuser("PLAIN", "maps", "another")).YAML(),
	).Replace(`
down: {source: {table: t, database: "postgres://u:MARK-url@DOWN/gis?sslpassword=MARK-ssl"}, target: {table: live.down}}
pairs: {source: {table: t, database: "host=HOST port=PORT user=nobody password='MARK two words' dbname=none"}, target: {table: live.pairs}}
spilled: {source: {table: t, database: "postgres://HOST:PORT/MARK-spilled@HOST/gis"}, target: {table: live.spilled}}
refused: {source: {files: "http://u:MARK-userinfo@REMOTE/${PATH_KEY}/a.csv?token=MARK-query"}, target: {table: live.refused}}
whole:
  source: {files: "http://REMOTE/whole.csv?sig=MARK-sig", key: [id], http: {user: u, password: "${FILE_LOGIN}"}}
  target: {table: live.whole}
part:
  source: {files: "http://REMOTE/part.geojsonl", key: [id], http: {token: "${FILE_TOKEN}", headers: {X-Api-Key: MARK-header}}}
  target: {table: live.part}
kafka: {source: {kafka: {KAFKA, sasl: {mechanism: PLAIN, username: maps, password: "${SASL}"}}, key: [id]}, target: {table: live.kafka}}
pushed: {source: {push: {token: "${PUSH}"}}, target: {table: live.pushed}}
tested: {source: {table: t}, target: {table: live.tested}, tiles: {public_url: "http://u:MARK-public@REMOTE/{z}/{x}/{y}?key=MARK-tiles"}}
cached:
  source: {table: t}
  target: {table: live.cached}
  tiles:
    maxzoom: 1
    purge:
      - {type: webhook, url: "http://u:MARK-hook@REMOTE/MARK-path?k=MARK-k", secret: MARK-signing, headers: {Authorization: Bearer MARK-bearer}}
      - {type: fastly, api: "http://REMOTE", service: s, tags: true, token: "${FASTLY}"}
      - {type: geowebcache, api: "http://REMOTE", layer: l, gridsets: [g], formats: [f], user: u, password: "${GEOSERVER}"}
`), fmt.Sprintf(`
worker: {listen: "127.0.0.1:0"}
serve: {token: %[1]s-serve}
notify:
  - {type: slack, url: "%[2]s/%[1]s-slack"}
  - {type: pagerduty, url: "%[2]s", routing_key: "${PAGER}"}`, marker, remote.URL))
}

// histories returns a run's events and its children's as JSON, with their payloads decoded, and its pending steps.
func histories(r *rig.Rig, id, runID string) string {
	r.T.Helper()
	decoded := temporalproto.CustomJSONMarshalOptions{Metadata: map[string]any{"__temporal_enable_payload_shorthand": true}}
	described, err := r.Client.DescribeWorkflow(r.T.Context(), id, runID)
	require.NoError(r.T, err)
	all := described.RawResponse.String()
	for _, event := range r.History(id, runID) {
		text, err := decoded.Marshal(event)
		require.NoError(r.T, err)
		if all += "\n" + string(text); event.GetEventType() == enums.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_STARTED {
			child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution()
			all += histories(r, child.GetWorkflowId(), child.GetRunId())
		}
	}
	return all
}

func TestNoSecretLeaves(t *testing.T) {
	r := rig.New(t)
	configureSecrets(r, t)
	r.SpawnWorker()
	runs := map[string]client.WorkflowRun{}
	for _, p := range []string{"down", "pairs", "spilled", "refused", "whole", "part", "kafka", "tested", "cached"} {
		runs[p] = r.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: p})
	}
	outputs := map[string]string{}
	for p, run := range runs {
		if p == "down" {
			r.Eventually("a step is retried", func() bool { return strings.Contains(histories(r, run.GetID(), ""), "last_failure") })
			defer func() {
				require.NoError(t, r.Client.TerminateWorkflow(t.Context(), run.GetID(), "", "the test is over"))
			}()
		} else if result, err := r.Wait(run); p == "part" {
			require.NoError(t, err)
			require.EqualValues(t, 1, result.RowsFailed)
		} else if p != "tested" {
			require.Error(t, err, p)
		}
		outputs["the history of "+p] = histories(r, run.GetID(), "")
	}
	awaitLog(r, "a notification is put off")
	require.Contains(t, outputs["the history of part"], `"pipeline":"part"`, "payloads are decoded")

	for _, command := range []string{
		"status", "status --json", "status refused", "check", "check --json", "check --sql", "dlq list part --json", "dlq export part", "batches part --json",
		"refresh whole", "refresh refused --dry-run", "init --database postgres://u:" + marker + "-flag@" + hangUp(t) + "/gis -c new.yml t",
		"status postgres://u:" + marker + "-mistyped@db/gis",
	} {
		out := r.CLI(strings.Fields(command)...)
		outputs[strings.ReplaceAll(command, marker, "")] = out.Stdout + out.Stderr
	}
	served, _ := r.ServeAt(r.ConfigFile, func(runtime *pipeline.Runtime) server.Options {
		return server.Options{Console: console.New(runtime, console.Options{})}
	})
	for _, path := range []string{"/", "/api/pipelines", "/api/pipelines/part/letters", "/metrics", "/healthz", "/tiles/part.json"} {
		var status int
		status, outputs["serve's "+path] = ask(t, http.MethodGet, served+path, marker+"-serve", nil)
		require.Equal(t, http.StatusOK, status, path)
	}
	_, outputs["a push with another token"] = ask(t, http.MethodPost, served+"/ingest/pushed", marker+"-serve", strings.NewReader(feature))
	_, outputs["a push"] = ask(t, http.MethodPost, served+"/ingest/pushed", marker+"-PUSH", strings.NewReader(feature))
	for _, path := range []string{"/readyz", "/metrics"} {
		_, outputs["the worker's "+path] = get(t, workerURL(r)+path)
	}
	for _, table := range r.Texts("SELECT tablename FROM pg_tables WHERE schemaname = 'georefresh'") {
		outputs["the table "+table] = strings.Join(r.Texts("SELECT t::text FROM georefresh."+table+" t"), "\n")
	}
	outputs["the log"] = r.Log()

	for name, text := range outputs {
		for line := range strings.Lines(text) {
			assert.NotContains(t, line, marker, name)
		}
	}
	for _, name := range []string{"the log", "the history of spilled", "the table pipeline", "the table dead_letter", "status --json", "refresh whole"} {
		assert.Contains(t, outputs[name], secret.Mask, "a secret should have come as far as "+name)
	}
}
