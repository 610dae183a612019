package caches

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/tile"
)

func listen(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// sendLikeMartin answers with no lifetime and no tags, in a variant for each origin and encoding.
func sendLikeMartin(w http.ResponseWriter, r *http.Request, body string) {
	w.Header().Set("Vary", "Origin, Accept-Encoding")
	if origin := r.Header.Get("Origin"); origin != "" {
		w.Header().Set("Access-Control-Allow-Origin", origin)
	}
	switch {
	case body == "":
		w.WriteHeader(http.StatusNoContent)
	case strings.Contains(r.Header.Get("Accept-Encoding"), "gzip"):
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		_, _ = io.WriteString(zipped, body)
		_ = zipped.Close()
	default:
		_, _ = io.WriteString(w, body)
	}
}

// echoOrigin answers any request with its own path. A few layers have their own ways.
func echoOrigin(t *testing.T) string {
	return listen(t, func(w http.ResponseWriter, r *http.Request) {
		body := r.URL.Path
		switch layer, _, _ := strings.Cut(body[1:], "/"); layer {
		case "empty":
			body = ""
		case "tagged": // as many bytes of tags as `georefresh serve` ever sends
			tags := tile.Tile{Z: 24, X: 1<<24 - 1, Y: 1<<24 - 1}.Tags(strings.Repeat("n", 63))
			w.Header().Set("Surrogate-Key", strings.Join(tags, " "))
			w.Header().Set("Cache-Tag", strings.Join(tags, ","))
		case "broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "no-store", "private":
			w.Header().Set("Cache-Control", layer)
		}
		sendLikeMartin(w, r, body)
	})
}

// gate stands before a server, and can cut it off.
type gate struct {
	url  string
	down atomic.Bool
}

func newGate(t *testing.T, server string) *gate {
	g, pass := &gate{}, passTo(t, server)
	g.url = listen(t, func(w http.ResponseWriter, r *http.Request) {
		if g.down.Load() {
			panic(http.ErrAbortHandler)
		}
		pass.ServeHTTP(w, r)
	})
	return g
}

// passTo forwards requests without a trace of having done so.
func passTo(t *testing.T, server string) http.Handler {
	target, err := url.Parse(server)
	require.NoError(t, err)
	return &httputil.ReverseProxy{Transport: plainClient.Transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
}
