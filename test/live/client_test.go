package live

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/paulmach/orb/encoding/mvt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// notice is a message from /live, and when it came.
type notice struct {
	Type  string
	Batch int64
	Tiles []string
	All   bool
	came  time.Time
}

// listen opens a socket for a view, and passes on its notices until the test ends.
func (s *scene) listen(v view, each func(context.Context, notice)) {
	ctx := s.T.Context()
	socket, _, err := websocket.Dial(ctx, s.url+"/live", nil) //nolint:bodyclose // the socket owns it
	require.NoError(s.T, err)
	require.NoError(s.T, wsjson.Write(ctx, socket, map[string]any{"layer": "parcels", "bbox": v.bbox(), "minzoom": v.Z, "maxzoom": v.Z}))
	var answer notice
	require.NoError(s.T, wsjson.Read(ctx, socket, &answer))
	require.Equal(s.T, "tiles", answer.Type)

	var reading sync.WaitGroup
	s.T.Cleanup(reading.Wait)
	reading.Go(func() {
		defer func() { _ = socket.CloseNow() }()
		for {
			var n notice
			if err := wsjson.Read(ctx, socket, &n); err != nil {
				assert.Error(s.T, ctx.Err(), "a socket was closed: %v", err)
				return
			}
			n.came = time.Now()
			each(ctx, n)
		}
	})
}

// watch is a map of the layer's corner. It fetches each tile that it is told of.
// delays returns how long each edit there took to show in one.
func (s *scene) watch() (delays func() []time.Duration) {
	var mu sync.Mutex
	var all []time.Duration
	browser := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: viewWidth * viewDepth}}
	s.listen(view{Z: zoom, X: cornerX, Y: cornerY}, func(ctx context.Context, n notice) {
		var fetching sync.WaitGroup
		defer fetching.Wait()
		for _, name := range n.Tiles {
			fetching.Go(func() {
				layers, err := fetch(ctx, browser, s.url+"/tiles/parcels/"+name+".mvt")
				if ctx.Err() != nil || !assert.NoError(s.T, err) {
					return
				}
				mu.Lock()
				defer mu.Unlock()
				for _, parcel := range layers[0].Features {
					all = append(all, s.shown(parcel.Properties.MustInt("id"), parcel.Properties.MustInt("revision"))...)
				}
			})
		}
	})
	return func() []time.Duration {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(all)
	}
}

func fetch(ctx context.Context, client *http.Client, url string) (mvt.Layers, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	return mvt.Unmarshal(data)
}

// listener is a client that only keeps what it is told.
type listener struct {
	view
	mu      sync.Mutex
	notices []notice
}

// crowd opens sockets with views all over the layer.
func (s *scene) crowd(size int) (crowd []*listener) {
	random := rand.New(rand.NewPCG(3, 4))
	for range size {
		l := &listener{view: view{Z: zoom, X: cornerX + random.IntN(s.across-viewWidth), Y: cornerY + random.IntN(s.across-viewDepth)}}
		s.listen(l.view, func(_ context.Context, n notice) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.notices = append(l.notices, n)
		})
		crowd = append(crowd, l)
	}
	return crowd
}

// batch is what the outbox says of one.
type batch struct {
	number  int64
	applied time.Time
	dirty   *tile.Set
}

func (s *scene) batches() (all []batch) {
	rows, err := s.Pool.Query(s.T.Context(), `
		SELECT b.number, b.applied_at, o.tiles FROM georefresh.batch b JOIN georefresh.outbox o ON o.batch = b.number
		WHERE b.kind = $1 ORDER BY b.number`, sqlc.KindRefresh)
	require.NoError(s.T, err)
	for rows.Next() {
		var b batch
		var entry outbox.Entry
		require.NoError(s.T, rows.Scan(&b.number, &b.applied, &entry.Tiles))
		b.dirty, err = outbox.Dirty(tile.Grid{}, entry)
		require.NoError(s.T, err)
		all = append(all, b)
	}
	require.NoError(s.T, rows.Err())
	return all
}

// requireCurrent requires that each notice had exactly the tiles of its view that
// the batches since the last one dirtied, and that no batch is left untold. It
// returns how long after each such batch its notice came.
func (s *scene) requireCurrent(crowd []*listener) (delays []time.Duration) {
	batches := s.batches()
	for _, l := range crowd {
		left := slices.DeleteFunc(slices.Clone(batches), func(b batch) bool { return !slices.ContainsFunc(l.tiles(), b.dirty.Contains) })
		var notices []notice
		s.Eventually("a client has heard of its last batch", func() bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			notices = l.notices
			return len(left) == 0 || len(notices) > 0 && notices[len(notices)-1].Batch >= left[len(left)-1].number
		})
		for _, n := range notices {
			var want []string
			for ; len(left) > 0 && left[0].number <= n.Batch; left = left[1:] {
				delays = append(delays, n.came.Sub(left[0].applied))
				for _, t := range l.tiles() {
					if left[0].dirty.Contains(t) && !slices.Contains(want, t.String()) {
						want = append(want, t.String())
					}
				}
			}
			require.False(s.T, n.All)
			require.ElementsMatch(s.T, want, n.Tiles, "the view at %v, up to batch %d", l.view, n.Batch)
		}
	}
	return delays
}
