// Package layers tests rollups as tile layers from end to end: served, purged and told to open maps.
package layers

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// world has three regions from 6° to 12° east and 48° to 52° north. The last two events are in none.
const world = `
	CREATE TABLE regions (id int PRIMARY KEY, name text, geom geometry(Polygon, 4326));
	INSERT INTO regions VALUES
		(1, 'west', ST_Buffer(ST_Point(7.5, 50, 4326), 1.2)), (2, 'east', ST_MakeEnvelope(10, 50.5, 11.5, 51.5, 4326)),
		(3, 'south', ST_MakeEnvelope(10, 48.2, 11, 48.8, 4326));
	CREATE TABLE t (id int PRIMARY KEY, kind text, mag float8, note text, geom geometry(Point, 4326));
	INSERT INTO t VALUES
		(1, 'a', 1, '', 'POINT(7.5 50)'), (2, NULL, 2, '', 'POINT(7.51 50)'), (3, 'b', 3, '', 'POINT(11 51)'),
		(4, NULL, NULL, '', 'POINT(9.3 49)'), (5, 'a', 5, '', NULL)`

const byRegion = "{table: live.by_region, regions: {table: regions, columns: [name]}, measures: {n: count(*), most: max(mag)}"

// fixture is the pipeline p, from the table t to live.t.
type fixture struct{ *rig.Rig }

func setup(t *testing.T) fixture {
	t.Parallel()
	f := fixture{rig.New(t)}
	f.Exec(world)
	return f
}

func (f fixture) configure(keys ...string) {
	f.Configure("p:\n\tsource: {table: t}\n\ttarget: {table: live.t}\n\t" + strings.Join(keys, "\n\t"))
}

// runtime opens the configuration as a command would.
func (f fixture) runtime() *pipeline.Runtime {
	c, err := config.Load(f.ConfigFile)
	require.NoError(f.T, err)
	r, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(f.T, err)
	f.T.Cleanup(r.Close)
	return r
}

func (f fixture) lastBatch(layer string) int64 {
	return f.Int("SELECT last_batch FROM georefresh.pipeline WHERE layer_name = $1", layer)
}

type response struct {
	http.Header
	status int
	body   string
}

func (f fixture) get(url string) response {
	f.T.Helper()
	request, err := http.NewRequestWithContext(f.T.Context(), http.MethodGet, url, nil)
	require.NoError(f.T, err)
	answer, err := http.DefaultClient.Do(request)
	require.NoError(f.T, err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	require.NoError(f.T, err)
	return response{answer.Header, answer.StatusCode, string(body)}
}

// viewer is a client of /live that looks at all of one layer.
type viewer struct {
	t    testing.TB
	conn *websocket.Conn
	last message
}

type message struct {
	Type, Epoch, Error string
	Batch              int64
	Tiles              []string
	All                bool
}

func (f fixture) watch(server, layer string) *viewer {
	f.T.Helper()
	conn, _, err := websocket.Dial(f.T.Context(), server+"/live", nil) //nolint:bodyclose // Dial sees to the body
	require.NoError(f.T, err)
	f.T.Cleanup(func() { _ = conn.CloseNow() })
	require.NoError(f.T, conn.Write(f.T.Context(), websocket.MessageText, fmt.Appendf(nil, `{"layer":%q,"bbox":[-180,-90,180,90]}`, layer)))
	v := &viewer{t: f.T, conn: conn}
	v.until(func(m message) bool { return m.Type == "tiles" })
	return v
}

// until reads up to a message that meets a condition, unless the last one does, and returns the tiles that it has heard of.
func (v *viewer) until(met func(message) bool) (tiles []string) {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.t.Context(), rig.Patience)
	defer cancel()
	for !met(v.last) {
		v.last = message{}
		require.NoError(v.t, wsjson.Read(ctx, v.conn, &v.last))
		require.Empty(v.t, v.last.Error)
		tiles = append(tiles, v.last.Tiles...)
	}
	return tiles
}
