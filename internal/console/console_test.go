package console

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/workflows"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, from the table t.
type fixture struct {
	*rig.Rig
	runtime *pipeline.Runtime
}

func setup(t *testing.T, rows string) fixture {
	t.Parallel()
	f := fixture{Rig: rig.New(t)}
	f.Exec("CREATE TABLE t (id text PRIMARY KEY, n text DEFAULT '1', geom geometry); INSERT INTO t (id, geom) " + rows)
	// A row whose n is no number is a dead letter, whatever its shape.
	f.Configure("p:\n\tsource: {table: t}\n\ttarget: {table: live.t}")
	f.Exec("CREATE SCHEMA live; CREATE TABLE live.t (id text PRIMARY KEY, n text CHECK (n ~ '^[0-9]+$'), geom geometry, is_active boolean, batch_id text)")
	f.StartWorker()
	c, err := config.Load(f.ConfigFile)
	require.NoError(t, err)
	f.runtime, err = pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(f.runtime.Close)
	return f
}

func (f fixture) request(path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	New(f.runtime, Options{TemporalUI: DefaultTemporalUI}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func get[T any](f fixture, path string) (value T) {
	f.T.Helper()
	w := f.request(path)
	require.Equal(f.T, http.StatusOK, w.Code, w.Body.String())
	require.NoError(f.T, json.Unmarshal(w.Body.Bytes(), &value))
	return value
}

func TestOverview(t *testing.T) {
	f := setup(t, `VALUES ('a', 'SRID=4326;POINT(1 1)'), ('bow tie', 'SRID=4326;POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))'), ('bad', 'POINT(1 1)')`)
	require.Equal(t, status.New, get[overview](f, "/api/pipelines").Pipelines[0].State)
	require.Empty(t, get[letters](f, "/api/pipelines/p/letters").Letters)
	require.Equal(t, http.StatusNotFound, f.request("/api/pipelines/other/letters").Code)

	f.Refresh("p")
	f.Exec("UPDATE t SET n = '2' WHERE id = 'a'")
	id := rig.Unique("a/b c")
	_, err := f.Wait(f.Start(id, workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"}))
	require.NoError(t, err)
	f.Exec("UPDATE t SET n = '3' WHERE id = 'a'")

	p := get[overview](f, "/api/pipelines").Pipelines[0]
	assert.Equal(t, quality{Batches: p.LastBatch, Clean: 2, Repaired: 1}, p.Quality)
	assert.EqualValues(t, 1, p.DeadLetters)
	assert.Equal(t, DefaultTemporalUI+"/namespaces/default/workflows/a%2Fb%20c"+id[5:], p.Batches[0].URL)
	assert.Equal(t, new(int64(1)), p.Trend.Lag[slots-1])
	var rows int64
	for _, n := range p.Trend.Rows {
		rows += n
	}
	assert.EqualValues(t, 3, rows, "the trend reaches back before the first request")
}

func TestLettersArePlacedOrListed(t *testing.T) {
	f := setup(t, `VALUES ('moved off', 'SRID=4326;POINT(5 6)')`)
	f.Refresh("p")
	f.Exec(`UPDATE t SET geom = 'SRID=4326;POINT(5 96)';
		INSERT INTO t (id, geom, n) SELECT id, geom, 'x' FROM (VALUES
			('projected', ST_Transform('SRID=4326;POINT Z(3 4 5)'::geometry, 3857)),
			('curved', 'SRID=4326;CIRCULARSTRING(0 0, 1 1, 2 0)'),
			('surface', 'SRID=4326;TIN(((0 0 0, 0 1 0, 1 1 0, 0 0 0)))'),
			('unclosed', ('0103000020E61000000100000004000000000000000000000000000000000000000000000000000000' ||
				'000000000000f03f000000000000f03f000000000000f03f000000000000f03f0000000000000000')::geometry),
			('intricate', ST_Segmentize('SRID=4326;LINESTRING(0 0, 1 1)'::geometry, 0.001)),
			('huge', ST_Segmentize('SRID=4326;LINESTRING(0 0, 1 1)'::geometry, 0.00005)),
			('no SRID', 'POINT(1 1)'), ('unknown SRID', 'SRID=998765;POINT(1 1)'), ('unprojectable', 'SRID=4269;POINT(1 1e30)'),
			('NaN', 'SRID=4326;LINESTRING(0 0, NaN 1, 2 2)'), ('empty', 'SRID=4326;POINT EMPTY'), ('NULL', NULL)) v (id, geom)`)
	f.Refresh("p")

	placed := map[any]string{}
	for _, l := range get[letters](f, "/api/pipelines/p/letters").Letters {
		var geometry struct{ Type string }
		require.NoError(t, json.Unmarshal(l.Geometry, &geometry))
		placed[l.Key] = geometry.Type
		assert.Equal(t, l.Key == "moved off", l.LastGood, l.Key)
		if want := map[any]string{"moved off": "[5,6]", "projected": "[3,4]"}[l.Key]; want != "" {
			assert.Contains(t, string(l.Geometry), want)
		}
	}
	assert.Equal(t, map[any]string{
		"moved off": "Point", "projected": "Point", "curved": "LineString", "surface": "GeometryCollection", "unclosed": "Polygon", "intricate": "Polygon",
		"huge": "", "no SRID": "", "unknown SRID": "", "unprojectable": "", "NaN": "", "empty": "", "NULL": "",
	}, placed)

	f.Exec("INSERT INTO t (id, geom) SELECT i, 'POINT(1 1)' FROM generate_series(1, 300) i")
	f.Refresh("p")
	assert.Len(t, get[letters](f, "/api/pipelines/p/letters").Letters, lettersShown)
}

func TestManyConsolesCostOneRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s shared[int]
		count := func(_ context.Context, last int) (int, error) { return last + 1, nil }
		for round := 1; round <= 3; round++ {
			var consoles sync.WaitGroup
			for range 50 {
				consoles.Go(func() {
					reads, err := s.get(t.Context(), count)
					assert.NoError(t, err)
					assert.Equal(t, round, reads)
				})
			}
			consoles.Wait()
			time.Sleep(freshFor)
		}
	})
}

func TestTheTrendKeepsThePeakOfEachSlot(t *testing.T) {
	var kept lags
	at := func(seconds, changes int64) trend {
		now := newTrend(time.Unix(seconds, 0))
		kept = now.addLag(kept, &status.Lag{Changes: changes})
		return now
	}
	at(1000, 7)
	at(1001, 2)
	latest := at(1010, 0)
	assert.Equal(t, []*int64{new(int64(7)), nil, new(int64(0))}, latest.Lag[slots-3:])
	at(2000, 0)
	assert.Len(t, kept, 1)
}
