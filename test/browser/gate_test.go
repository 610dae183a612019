package browser

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// gate is the network between a page and the server, with the faults that a test asks for.
type gate struct {
	URL string

	// While these are set: tiles that have been rendered wait, tiles fail, tiles are slow, and
	// sockets are refused, or pass nothing on, or /api/ fails.
	holdTiles, failTiles, slowTiles, refuseSockets, mute, failAPI atomic.Bool
	// held and sockets count what is there now.
	held, sockets atomic.Int64

	mu      sync.Mutex
	fetched []string
	cuts    []context.CancelFunc
}

func newGate(t *testing.T, upstream, prefix string) *gate {
	target, err := url.Parse(upstream)
	require.NoError(t, err)
	g, transport := &gate{}, &http.Transport{}
	proxy := &httputil.ReverseProxy{
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host
		},
		ModifyResponse: g.delay,
	}
	s := httptest.NewServer(http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.pass(w, r, proxy) })))
	t.Cleanup(func() {
		g.holdTiles.Store(false)
		g.cut()
		s.CloseClientConnections()
		s.Close()
		transport.CloseIdleConnections()
	})
	g.URL = s.URL + prefix
	return g
}

func (g *gate) pass(w http.ResponseWriter, r *http.Request, next http.Handler) {
	tile, isTile := strings.CutSuffix(strings.TrimPrefix(r.URL.RequestURI(), "/tiles/p/"), ".mvt")
	isSocket := r.URL.Path == "/live"
	if isTile && g.failTiles.Load() || isSocket && g.refuseSockets.Load() || strings.HasPrefix(r.URL.Path, "/api/") && g.failAPI.Load() {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	g.mu.Lock()
	if isTile {
		g.fetched = append(g.fetched, tile)
	} else if isSocket {
		g.cuts = append(g.cuts, cancel)
		g.sockets.Add(1)
		defer g.sockets.Add(-1)
	}
	g.mu.Unlock()
	next.ServeHTTP(w, r.WithContext(ctx))
}

func (g *gate) delay(response *http.Response) error {
	if socket, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		response.Body = mutable{socket, &g.mute}
	}
	if !strings.HasSuffix(response.Request.URL.Path, ".mvt") {
		return nil
	}
	if g.slowTiles.Load() {
		time.Sleep(400 * time.Millisecond)
	}
	if g.holdTiles.Load() {
		g.held.Add(1)
		defer g.held.Add(-1)
	}
	for g.holdTiles.Load() {
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

// cut closes the open sockets.
func (g *gate) cut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, cancel := range g.cuts {
		cancel()
	}
}

// takeFetched returns the tiles that were asked for since the last call, in order of their names.
func (g *gate) takeFetched() (tiles []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	tiles, g.fetched = g.fetched, nil
	slices.Sort(tiles)
	return tiles
}

// mutable loses what the server says while it is muted.
type mutable struct {
	io.ReadWriteCloser
	muted *atomic.Bool
}

func (m mutable) Read(p []byte) (int, error) {
	for {
		if n, err := m.ReadWriteCloser.Read(p); err != nil || !m.muted.Load() {
			return n, err
		}
	}
}
