// Package serve tests `georefresh serve` from end to end, on real PostGIS and with real refreshes.
package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/internal/tile"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// cities is a source with a row in each of three far-apart tiles.
const cities = `
	CREATE TABLE t (id bigint PRIMARY KEY, name text, note text, geom geometry(Point, 4326));
	INSERT INTO t VALUES (1, 'Paris', '', 'POINT(2.35 48.85)'), (2, 'Lima', '', 'POINT(-77.04 -12.05)'), (3, 'Suva', '', 'POINT(178.44 -18.14)')`

var paris, lima, suva = rig.TileAt(10, 2.35, 48.85), rig.TileAt(10, -77.04, -12.05), rig.TileAt(10, 178.44, -18.14)

// fixture is the pipeline p, from the table t to live.t.
type fixture struct{ *rig.Rig }

// prepare runs some SQL and starts a worker. more holds further keys of the pipeline.
func prepare(t *testing.T, sql string, more ...string) fixture {
	t.Helper()
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(sql)
	f.configure(more...)
	f.StartWorker()
	return f
}

// setup is prepare, and the first refresh.
func setup(t *testing.T, sql string, more ...string) fixture {
	t.Helper()
	f := prepare(t, sql, more...)
	f.Refresh("p")
	return f
}

func (f fixture) configure(more ...string) {
	keys := strings.Join(more, "\n\t")
	if !strings.Contains(keys, "target:") {
		keys += "\n\ttarget: {table: live.t}"
	}
	f.Configure("p:\n\tsource: {table: t}\n\t" + keys)
}

// change runs some SQL on the source, and returns the batch that has it.
func (f fixture) change(sql string, args ...any) int64 {
	f.T.Helper()
	f.Exec(sql, args...)
	return f.Refresh("p").LastBatch
}

func (f fixture) rename(id int, name string) int64 {
	f.T.Helper()
	return f.change("UPDATE t SET name = $2 WHERE id = $1", id, name)
}

// site is a running server.
type site struct {
	fixture
	url  string
	stop func()
}

func (f fixture) serve() site { return f.serveFile(f.ConfigFile) }

// serveWith starts a server with the keys of `serve`.
func (f fixture) serveWith(keys string) site {
	return f.serveFile(f.ConfigWith(rig.Unique("serve"), "serve: {"+keys+"}"))
}

func (f fixture) serveFile(path string) site {
	url, stop := f.ServeAt(path, nil)
	return site{f, url, stop}
}

type response struct {
	http.Header
	status int
	body   []byte
}

// try sends a request with headers, as pairs, and adds none about encodings. It is safe on any goroutine.
func (s site) try(method, path string, headers ...string) (response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, nil)
	if err != nil {
		return response{}, err
	}
	request.Header.Set("Accept-Encoding", "identity")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return response{}, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	return response{answer.Header, answer.StatusCode, body}, err
}

func (s site) do(method, path string, headers ...string) response {
	s.T.Helper()
	r, err := s.try(method, path, headers...)
	require.NoError(s.T, err)
	return r
}

func (s site) get(path string, headers ...string) response {
	s.T.Helper()
	return s.do(http.MethodGet, path, headers...)
}

// begin sends a request, and returns the function that waits for its answer.
func (s site) begin(path string) func() response {
	var r response
	done := make(chan error, 1)
	go func() {
		var err error
		r, err = s.try(http.MethodGet, path)
		done <- err
	}()
	return func() response {
		s.T.Helper()
		require.NoError(s.T, <-done)
		return r
	}
}

func pathOf(at tile.Tile) string { return "/tiles/p/" + at.String() + ".mvt" }

// tile gets a tile that must be there.
func (s site) tile(at tile.Tile, headers ...string) response {
	s.T.Helper()
	r := s.get(pathOf(at), headers...)
	require.Equal(s.T, http.StatusOK, r.status, "%s: %s", at, r.body)
	return r
}

func (r response) hit() bool { return r.Get("Georefresh-Cache") == "hit" }

func (r response) batch() int64 {
	n, _ := strconv.ParseInt(r.Get("Georefresh-Batch"), 10, 64)
	return n
}

// names returns the name of each feature of a tile.
func (f fixture) names(r response) (names []string) {
	f.T.Helper()
	for _, feature := range f.Features(r.body) {
		names = append(names, fmt.Sprint(feature.Properties["name"]))
	}
	return names
}

type tileJSON struct {
	TileJSON         string
	Tiles            []string
	MinZoom, MaxZoom int
	Bounds, Center   []float64
	VectorLayers     []struct {
		ID     string
		Fields map[string]string
	} `json:"vector_layers"`
	Georefresh struct {
		Batch  int64
		Epoch  string
		Extent []float64
	}
}

func (s site) describe(headers ...string) (doc tileJSON) {
	s.T.Helper()
	r := s.get("/tiles/p.json", headers...)
	require.Equal(s.T, http.StatusOK, r.status, "%s", r.body)
	require.NoError(s.T, json.Unmarshal(r.body, &doc))
	return doc
}

// metric returns a series' value, or 0 if it has none yet.
func (s site) metric(series string) float64 {
	s.T.Helper()
	for line := range strings.Lines(string(s.get("/metrics").body)) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			require.NoError(s.T, err)
			return value
		}
	}
	return 0
}

func (s site) renders() int {
	return int(s.metric(`georefresh_render_duration_seconds_count{layer="p"}`))
}

// world is the view of all tiles of zoom 10, and worldAfter that view since a batch of an epoch.
const (
	world      = `{"layer":"p","bbox":[-180,-90,180,90],"minzoom":10,"maxzoom":10}`
	worldAfter = `{"layer":"p","bbox":[-180,-90,180,90],"minzoom":10,"maxzoom":10,"after":%d,"epoch":%q}`
)

// socket is a client of /live.
type socket struct {
	*websocket.Conn
	t testing.TB
}

type message struct {
	Type, Layer, Epoch, Error string
	Batch, View               int64
	Tiles                     []string
	All                       bool
}

func (s site) dial() socket {
	s.T.Helper()
	conn, status := s.tryDial(nil)
	require.Equal(s.T, http.StatusSwitchingProtocols, status)
	return conn
}

func (s site) tryDial(options *websocket.DialOptions) (_ socket, status int) {
	s.T.Helper()
	conn, answer, err := websocket.Dial(s.T.Context(), s.url+"/live", options) //nolint:bodyclose // Dial sees to the body
	require.NotNil(s.T, answer, "%v", err)
	if err == nil {
		s.T.Cleanup(func() { _ = conn.CloseNow() })
	}
	return socket{conn, s.T}, answer.StatusCode
}

// ask sends a message, and returns the next one from the server.
func (c socket) ask(format string, args ...any) message {
	c.t.Helper()
	text := fmt.Sprintf(format, args...)
	require.NoError(c.t, c.Write(c.t.Context(), websocket.MessageText, []byte(text)))
	return c.next()
}

func (c socket) next() (m message) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), rig.Patience)
	defer cancel()
	require.NoError(c.t, wsjson.Read(ctx, c.Conn, &m))
	return m
}

// through reads up to a batch, and returns all that it was told as one message.
func (c socket) through(batch int64) (told message) {
	c.t.Helper()
	for deadline := time.Now().Add(rig.Patience); told.Batch < batch; {
		require.True(c.t, time.Now().Before(deadline), "gave up waiting for batch %d", batch)
		m := c.next()
		require.Equal(c.t, "tiles", m.Type, m.Error)
		m.Tiles, m.All = append(told.Tiles, m.Tiles...), m.All || told.All
		told = m
	}
	return told
}

// untilAll reads until the client is told to refresh everything.
func (c socket) untilAll() message {
	c.t.Helper()
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); {
		if m := c.next(); m.All {
			return m
		}
	}
	require.FailNow(c.t, "the client was never told to refresh everything")
	return message{}
}
