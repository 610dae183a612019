// Package push tests POST /ingest/NAME from end to end.
package push

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

const token = "push-token"

func TestMain(m *testing.M) {
	if err := os.Setenv("PUSH_TOKEN", token); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// scene is a server with the pipeline p, whose source is pushed.
type scene struct {
	*rig.Rig
	url string
}

func newScene(t *testing.T, maxBacklog int) scene {
	t.Parallel()
	r := rig.New(t)
	r.Configure(fmt.Sprintf(`
p:
	source: {push: {token: "${PUSH_TOKEN}", max_backlog: %d}}
	target: {table: live.p}
other:
	source: {table: t}
	target: {table: live.t}`, maxBacklog))
	url, _ := r.ServeAt(r.ConfigWith("serve", "serve: {token: serve-token}"), nil)
	return scene{r, url}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// send takes headers in pairs. It may be called from any goroutine.
func (s scene) send(method, name string, body io.Reader, headers ...string) answer {
	request, err := http.NewRequestWithContext(s.T.Context(), method, s.url+"/ingest/"+name, body)
	if !assert.NoError(s.T, err) {
		return answer{}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(s.T, err) {
		return answer{}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	assert.NoError(s.T, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

func (s scene) post(body string, headers ...string) answer {
	return s.send(http.MethodPost, "p", strings.NewReader(body), headers...)
}

func (s scene) accepts(body string, headers ...string) answer {
	s.T.Helper()
	a := s.post(body, headers...)
	require.Equal(s.T, http.StatusAccepted, a.status, a.body)
	return a
}

func (s scene) refuses(status int, cause string, a answer) {
	s.T.Helper()
	assert.Equal(s.T, status, a.status, a.body)
	assert.Contains(s.T, a.body, cause)
}

func (s scene) rows() []string {
	return s.Texts("SELECT id || ' ' || name FROM live.p_active ORDER BY id")
}

func (s scene) remove() {
	c, err := config.Load(s.ConfigFile)
	require.NoError(s.T, err)
	runtime, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(s.T, err)
	defer runtime.Close()
	p, err := runtime.Find(s.T.Context(), "p")
	require.NoError(s.T, err)
	require.NoError(s.T, p.Remove(s.T.Context()))
}

func feature(id int, name string) string {
	return fmt.Sprintf(`{"type":"Feature","id":%d,"properties":{"name":%q},"geometry":{"type":"Point","coordinates":[1,2]}}`+"\n", id, name)
}

func deletion(id int) string {
	return fmt.Sprintf(`{"type":"Feature","id":%d,"properties":{"_deleted":true},"geometry":null}`+"\n", id)
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}
