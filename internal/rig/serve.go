package rig

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/paulmach/orb/encoding/mvt"
	"github.com/paulmach/orb/geojson"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/server"
	"github.com/georefresh/georefresh/internal/tile"
)

// Serve runs a server in this process until the test ends, and returns its URL.
func (r *Rig) Serve() string {
	r.T.Helper()
	url, _ := r.ServeAt(r.ConfigFile, nil)
	return url
}

// ServeAt is Serve for another configuration file. options, unless it is nil, gives the parts to mount.
func (r *Rig) ServeAt(path string, options func(*pipeline.Runtime) server.Options) (url string, stop func()) {
	r.T.Helper()
	listener, err := new(net.ListenConfig).Listen(r.T.Context(), "tcp", "127.0.0.1:0")
	require.NoError(r.T, err)
	return "http://" + listener.Addr().String(), r.ServeOn(listener, path, options)
}

// ServeOn is ServeAt on a listener of the test's own.
func (r *Rig) ServeOn(listener net.Listener, path string, options func(*pipeline.Runtime) server.Options) (stop func()) {
	r.T.Helper()
	c, err := config.Load(path)
	require.NoError(r.T, err)
	runtime, err := pipeline.Open(c, slog.New(slog.NewTextHandler(&r.log, nil)))
	require.NoError(r.T, err)
	var o server.Options
	if options != nil {
		o = options(runtime)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		defer runtime.Close()
		if err := server.New(runtime, o).Serve(ctx, listener); err != nil {
			r.T.Errorf("the server failed: %v", err)
		}
	})
	stop = func() {
		http.DefaultClient.CloseIdleConnections() // a server waits for one that has yet to send a request
		cancel()
		serving.Wait()
	}
	r.T.Cleanup(stop)
	return stop
}

// ConfigWith returns a copy of the configuration file that has more top-level
// keys, such as "serve: {token: x}". Another call with the same name edits that copy.
func (r *Rig) ConfigWith(name, more string) (path string) {
	r.T.Helper()
	text, err := os.ReadFile(r.ConfigFile)
	require.NoError(r.T, err)
	path = filepath.Join(r.Dir, name+".yml")
	require.NoError(r.T, os.WriteFile(path+".new", fmt.Appendf(text, "%s\n", more), 0o600))
	require.NoError(r.T, os.Chtimes(path+".new", time.Now(), time.Now()))
	require.NoError(r.T, os.Rename(path+".new", path))
	return path
}

// TileAt returns the tile of a zoom that has a place.
func TileAt(zoom int, longitude, latitude float64) tile.Tile {
	x, y := longitude/360+0.5, 0.5-math.Asinh(math.Tan(latitude*math.Pi/180))/(2*math.Pi)
	index := func(v float64) int { return min(max(int(math.Ldexp(v, zoom)), 0), 1<<zoom-1) }
	return tile.Tile{Z: zoom, X: index(x), Y: index(y)}
}

// Features decodes a tile that is not gzipped. Coordinates are the tile's own, and numbers are float64.
func (r *Rig) Features(data []byte) (features []*geojson.Feature) {
	r.T.Helper()
	layers, err := mvt.Unmarshal(data)
	require.NoError(r.T, err)
	for _, layer := range layers {
		features = append(features, layer.Features...)
	}
	return features
}

// FeaturesAt gets a tile, which must be there, and decodes it.
func (r *Rig) FeaturesAt(url string) []*geojson.Feature {
	r.T.Helper()
	request, err := http.NewRequestWithContext(r.T.Context(), http.MethodGet, url, nil)
	require.NoError(r.T, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.T, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(r.T, err)
	require.Equal(r.T, http.StatusOK, response.StatusCode, "%s: %s", url, data)
	return r.Features(data)
}
