package notify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/purge"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/sqlc"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// mock is a channel on loopback.
type mock struct {
	mu      sync.Mutex
	status  int
	stall   chan struct{}
	bodies  []string
	headers []http.Header
}

func serve(t *testing.T) (*mock, string) {
	m := &mock{status: http.StatusAccepted}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if m.stall != nil {
			<-m.stall
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.status/100 == 2 {
			m.bodies, m.headers = append(m.bodies, string(body)), append(m.headers, r.Header)
		}
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(m.status)
		fmt.Fprint(w, r.URL, r.Header)
	}))
	t.Cleanup(server.Close)
	return m, server.URL + "/hush-hush-path"
}

// got returns one field of each message.
func (m *mock) got(field string) (values []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, body := range m.bodies {
		var message map[string]any
		_ = json.Unmarshal([]byte(body), &message)
		values = append(values, fmt.Sprint(message[field]))
	}
	return values
}

type fixture struct {
	*testenv.DB
	t        *testing.T
	channels []config.Channel
	log      *slog.Logger
	logged   *bytes.Buffer
}

// setup makes the pipelines a and b. It refuses a channel that is not on loopback.
func setup(t *testing.T, channels string) fixture {
	c, err := config.Parse("georefresh.yml", []byte(`
database: postgres://127.0.0.1/unused
pipelines:
  a: {source: {table: a}, target: {table: live.a}}
  b: {source: {table: b}, target: {table: live.b}}
notify: `+channels))
	require.NoError(t, err)
	for _, ch := range c.Notify {
		require.True(t, strings.HasPrefix(ch.URL, "http://127.0.0.1:"))
	}
	f := fixture{DB: testenv.NewDB(t), t: t, channels: c.Notify, logged: &bytes.Buffer{}}
	f.log = slog.New(slog.NewTextHandler(f.logged, nil))
	f.rounds() // with no schema yet
	require.Empty(t, f.logged.String())
	require.NoError(t, sqlc.Migrate(t.Context(), f.Pool))
	f.Exec("INSERT INTO georefresh.pipeline (name) VALUES ('a'), ('b')")
	return f
}

// rounds has some workers, each just started, look at once.
func (f fixture) rounds() {
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			n := &notifier{db: f.Pool, log: f.log}
			if err := n.round(f.t.Context(), f.channels); err != nil {
				f.t.Error(err)
			}
			n.sending.Wait()
		})
	}
	workers.Wait()
}

func (f fixture) after(sql string) {
	f.Exec(sql)
	f.rounds()
}

func TestEachChannelIsToldOnce(t *testing.T) {
	t.Setenv("TEST_ROUTING_KEY", "R0UT1NG-K3Y")
	slack, slackURL := serve(t)
	pager, pagerURL := serve(t)
	hook, hookURL := serve(t)
	f := setup(t, fmt.Sprintf(`
  - {type: slack, url: %q, pipelines: [a]}
  - {type: pagerduty, url: %q, routing_key: "${TEST_ROUTING_KEY}", events: [failed]}
  - {type: webhook, url: %q, secret: s3cr3t-s3cr3t, headers: {X-Team: maps}}`, slackURL, pagerURL, hookURL))

	f.after("UPDATE georefresh.pipeline SET failure = '<!channel> & ' || repeat('é', 3000) WHERE name = 'a'")
	f.after("UPDATE georefresh.pipeline SET failure = 'and again', failed_at = now() WHERE name = 'a'")
	f.after("UPDATE georefresh.pipeline SET failure = NULL")
	f.after("INSERT INTO georefresh.hold VALUES (2, false, '{}', 60, 0, 100)")
	f.after("UPDATE georefresh.hold SET decision = 'approve'")
	f.after("INSERT INTO georefresh.verdict VALUES (2, now(), 1, 2, 3, false, true)")
	f.after("DELETE FROM georefresh.pipeline WHERE name = 'b'")
	f.rounds()

	require.Equal(t, []string{"failed", "recovered", "held", "recovered", "drifting", "recovered"}, hook.got("event"))
	require.Equal(t, "the pending change would delete 60 of the layer's 100 rows", hook.got("detail")[2])
	require.Equal(t, "georefresh: the pipeline b has been removed", hook.got("summary")[5])
	require.Equal(t, "maps", hook.headers[0].Get("X-Team"))
	var signedAt int64
	signature := hook.headers[0].Get("Georefresh-Signature")
	_, _ = fmt.Sscanf(signature, "t=%d,", &signedAt)
	require.Equal(t, purge.Sign("s3cr3t-s3cr3t", time.Unix(signedAt, 0), []byte(hook.bodies[0])), signature)

	require.Len(t, slack.bodies, 2)
	require.Contains(t, slack.got("text")[0], "the pipeline a has failed.\n&lt;!channel&gt; &amp; é")
	require.Contains(t, slack.got("text")[1], "the pipeline a has recovered")

	require.Equal(t, []string{"trigger", "resolve"}, pager.got("event_action"))
	require.Equal(t, []string{"R0UT1NG-K3Y", "R0UT1NG-K3Y"}, pager.got("routing_key"))
	require.Equal(t, pager.got("dedup_key")[0], pager.got("dedup_key")[1])
	var trigger struct {
		Payload struct{ Summary, Source, Severity string }
	}
	require.NoError(t, json.Unmarshal([]byte(pager.bodies[0]), &trigger))
	require.InDelta(t, 1023.5, len(trigger.Payload.Summary), 0.5)
	require.Equal(t, "georefresh error", trigger.Payload.Source+" "+trigger.Payload.Severity)

	require.Zero(t, f.Int("SELECT count(*) FROM georefresh.notice"))
}

func TestAChannelThatIsDownIsToldLater(t *testing.T) {
	t.Parallel()
	down, downURL := serve(t)
	up, upURL := serve(t)
	down.status, down.stall = http.StatusTooManyRequests, make(chan struct{})
	f := setup(t, fmt.Sprintf(`
  - {type: webhook, name: down, url: %q, headers: {X-Team: hush-hush-header}}
  - {type: webhook, name: up, url: %q}`, downURL, upURL))

	f.Exec("UPDATE georefresh.pipeline SET failure = 'no table' WHERE name = 'a'")
	n := &notifier{db: f.Pool, log: f.log}
	require.NoError(t, n.round(t.Context(), f.channels))
	require.Eventually(t, func() bool { return len(up.got("event")) == 1 }, time.Minute, 10*time.Millisecond, "while the other hangs")
	close(down.stall)
	n.sending.Wait()
	require.Contains(t, f.logged.String(), "it answered 429")
	require.NotContains(t, f.logged.String()+f.Text("SELECT string_agg(n::text, '') FROM georefresh.notice n"), "hush")

	down.mu.Lock()
	down.status = http.StatusOK
	down.mu.Unlock()
	f.after("UPDATE georefresh.pipeline SET failure = NULL")
	require.Empty(t, down.got("event"), "it has asked for a wait")
	f.after("UPDATE georefresh.notice SET not_before = not_before - interval '120s'")
	require.Equal(t, []string{"failed", "recovered"}, down.got("event"))
	require.Equal(t, []string{"failed", "recovered"}, up.got("event"))
}

func TestAnErrorQuotesNothingOfTheURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	wait, err := post(t.Context(), server.URL+"/hush?token=hush", newRequest(nil), 100)
	require.Error(t, err)
	require.NotContains(t, err.Error(), "hush")
	require.Equal(t, longestWait, wait)
}
