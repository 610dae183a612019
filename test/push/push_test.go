package push

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/source/push"
)

const key = "Idempotency-Key"

func TestEveryFormArrivesOnceAndInOrder(t *testing.T) {
	s := newScene(t, 100)
	first := s.accepts(feature(1, "old"), key, "a") // before any worker or run
	assert.JSONEq(t, `{"request":1,"features":1,"deletes":0,"unreadable":0}`, first.body)
	s.accepts(`{"type":"FeatureCollection","crs":{"type":"name","properties":{"name":"EPSG:3857"}},"features":[`+
		feature(2, "b")+","+feature(3, "c")+","+feature(4, "d")+"]}", key, "b")
	lines := feature(1, "new") + deletion(3) + `{"type":"Feature","id":5,"properties":{"_deleted":"yes"},"geometry":null}` + "\n"
	assert.JSONEq(t, `{"request":3,"features":1,"deletes":1,"unreadable":1,
		"problem":"line 3: \"_deleted\" is \"yes\", and must be true or false without quotes"}`,
		s.accepts(gzipped(t, lines), "Content-Encoding", "gzip").body)

	s.StartWorker()
	result := s.Refresh("p")
	assert.EqualValues(t, 1, result.RowsFailed)
	assert.Equal(t, []string{"1 new", "2 b", "4 d"}, s.rows())
	assert.EqualValues(t, 1, s.Int("SELECT round(ST_X(ST_Transform(geom, 3857))) FROM live.p WHERE id = 2"))
	assert.Zero(t, s.Int("SELECT count(*) FROM pg_attribute WHERE attrelid = 'live.p'::regclass AND attname = '_deleted'"))
	assert.Zero(t, s.Int("SELECT count(*) FROM georefresh.push_request"))

	again := s.accepts(feature(1, "old"), key, "a")
	assert.Equal(t, first.body, again.body)
	assert.Equal(t, "true", again.header.Get("Idempotent-Replayed"))
	s.refuses(http.StatusUnprocessableEntity, "another body", s.post(feature(1, "other"), key, "a"))
	s.accepts(`{"type":"Feature","id":4,"properties":{"_deleted":true}}`)
	s.Exec("UPDATE georefresh.push_key SET received_at = now() - interval '25 hours' WHERE key = 'b'")
	s.Refresh("p")
	assert.Equal(t, []string{"1 new", "2 b"}, s.rows())
	assert.Equal(t, []string{"a"}, s.Texts("SELECT key FROM georefresh.push_key"))

	s.accepts(feature(6, "f"))
	s.remove()
	assert.Zero(t, s.Int("SELECT count(*) FROM georefresh.push FULL JOIN georefresh.push_request USING (pipeline_id) FULL JOIN georefresh.push_key USING (pipeline_id)"))
}

func TestRefusalsStoreNothing(t *testing.T) {
	s := newScene(t, 100)
	one := feature(1, "a")
	s.refuses(http.StatusUnauthorized, "source.push.token", s.post(one, "Authorization", ""))
	s.refuses(http.StatusUnauthorized, "source.push.token", s.post(one, "Authorization", "Bearer serve-token"))
	s.refuses(http.StatusNotFound, "no pipeline", s.send(http.MethodPost, "other", nil, "Authorization", ""))
	s.refuses(http.StatusNotFound, "no pipeline", s.send(http.MethodPost, "none", nil))
	s.refuses(http.StatusMethodNotAllowed, "POST", s.send(http.MethodGet, "p", nil))
	s.refuses(http.StatusUnsupportedMediaType, `"br"`, s.post(one, "Content-Encoding", "br"))
	s.refuses(http.StatusRequestEntityTooLarge, "32 MiB", s.post(gzipped(t, one+strings.Repeat(" ", push.MaxBody)), "Content-Encoding", "gzip"))
	s.refuses(http.StatusRequestEntityTooLarge, "32 MiB", s.post(strings.Repeat(" ", push.MaxBody+1), "Expect", "100-continue"))
	s.refuses(http.StatusBadRequest, "255", s.post(one, key, strings.Repeat("k", 256)))
	packed := gzipped(t, one)
	s.refuses(http.StatusBadRequest, "cannot be read to its end", s.post(packed[:len(packed)-2], "Content-Encoding", "gzip"))
	for body, cause := range map[string]string{
		packed:           "Content-Encoding: gzip",
		"":               "the body is empty",
		"id,name\n1,a\n": "no GeoJSON",
		`{"id":1}`:       `it has no "type"`,
		one + one[:40]:   "cut off",
		`{"type":"Feature","id":1,"properties":{}}`:                                                       `no feature can be read: line 1: the feature has no member "geometry"`,
		`{"type":"FeatureCollection","crs":{"type":"name","properties":{"name":"EPSG:9"}},"features":[]}`: "not in spatial_ref_sys",
	} {
		a := s.post(body, key, "k")
		s.refuses(http.StatusBadRequest, cause, a)
		assert.NotContains(t, a.body, "source.format")
	}
	assert.Contains(t, s.accepts(one, key, "k").body, `"request":1,`)
}

func TestAFullBacklogTurnsRequestsAway(t *testing.T) {
	s := newScene(t, 3)
	s.accepts(feature(1, "a")+feature(2, "b")+feature(3, "c"), key, "a")
	full := s.post(feature(4, "d"), key, "b")
	s.refuses(http.StatusTooManyRequests, "max_backlog", full)
	assert.Equal(t, "5", full.header.Get("Retry-After"))
	s.accepts(feature(1, "a")+feature(2, "b")+feature(3, "c"), key, "a")

	s.StartWorker()
	s.Refresh("p")
	s.Exec("UPDATE georefresh.pipeline SET paused = true")
	s.accepts(feature(4, "d"), key, "b")
	s.accepts(deletion(1))
	s.Exec("UPDATE georefresh.pipeline SET paused = false")

	// The inbox takes these two, and the target refuses them.
	s.Exec("ALTER TABLE live.p RENAME name TO hidden")
	s.RefreshFails("p")
	require.EqualValues(t, 3, s.Int("SELECT (position->>'request')::int FROM georefresh.inbox"))
	s.accepts(feature(5, "e"))
	s.refuses(http.StatusTooManyRequests, "max_backlog", s.post(feature(6, "f")))

	s.Exec("ALTER TABLE live.p RENAME hidden TO name")
	s.Refresh("p")
	s.accepts(feature(6, "f"))
	assert.Equal(t, []string{"2 b", "3 c", "4 d", "5 e"}, s.rows())
}

func TestManySendersLoseAndDoubleNothing(t *testing.T) {
	const senders, each = 6, 10
	s := newScene(t, 1000)
	// The database is told not to wait for the disk, and a request must all the same.
	s.Exec("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$")
	s.accepts(feature(-1, "first"))
	s.Exec("ALTER TABLE georefresh.push_request ADD CHECK (current_setting('synchronous_commit') = 'on')")
	s.StartWorker()
	s.Follow("p")

	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for n := range each {
				id := sender/2*each + n // each request has a twin, which races it
				a := s.post(feature(id, "a"), key, fmt.Sprint(id))
				assert.Equal(t, http.StatusAccepted, a.status, a.body)
			}
		})
	}
	sending.Wait()
	const requests = senders/2*each + 1
	assert.EqualValues(t, requests, s.Int("SELECT last_request FROM georefresh.push"))
	s.Eventually("all have arrived", func() bool { return s.Int("SELECT active_rows FROM georefresh.pipeline") == requests })
	s.accepts(deletion(-1))
	s.Eventually("the delete has arrived", func() bool { return len(s.rows()) == requests-1 })
}
