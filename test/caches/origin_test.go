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
		case "broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "no-store", "private":
			w.Header().Set("Cache-Control", layer)
		}
		sendLikeMartin(w, r, body)
	})
}

// gate stands before a server, and can cut it off or hold back one of its answers.
type gate struct {
	url  string
	down atomic.Bool
	// hold is called once, when the next answer has been rendered and is yet to be passed on.
	hold atomic.Pointer[func()]
}

func newGate(t *testing.T, server string) *gate {
	target, err := url.Parse(server)
	require.NoError(t, err)
	g := &gate{}
	pass := &httputil.ReverseProxy{
		Transport: plainClient.Transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(*http.Response) error {
			if hold := g.hold.Swap(nil); hold != nil {
				(*hold)()
			}
			return nil
		},
	}
	g.url = listen(t, func(w http.ResponseWriter, r *http.Request) {
		if g.down.Load() {
			panic(http.ErrAbortHandler)
		}
		pass.ServeHTTP(w, r)
	})
	return g
}
