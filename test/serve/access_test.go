package serve

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/server"
)

// everywhere is a listener on loopback that claims to be on all addresses.
type everywhere struct{ net.Listener }

func (everywhere) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestWhoMayReadWhat(t *testing.T) {
	f := setup(t, cities)
	start := func(loopback bool, keys string) site {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		url := "http://" + listener.Addr().String()
		if !loopback {
			listener = everywhere{listener}
		}
		part := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a part") })
		return site{f, url, f.ServeOn(listener, f.ConfigWith(rig.Unique("serve"), "serve: {"+keys+"}"),
			func(*pipeline.Runtime) server.Options { return server.Options{Console: part, Module: part} })}
	}
	expect := func(s site, status int, headers ...string) {
		t.Helper()
		for _, path := range []string{"/", "/api/pipelines", "/metrics", "/healthz", "/tilesets", "/lively", "/tiles/../metrics"} {
			assert.Equal(t, status, s.get(path, headers...).status, "%s with %q", path, headers)
		}
		for _, path := range []string{pathOf(paris), "/tiles/p.json", "/live/georefresh-live.js"} {
			r := s.get(path, headers...)
			assert.Equal(t, http.StatusOK, r.status, path)
			assert.Equal(t, "*", r.Get("Access-Control-Allow-Origin"), path)
		}
		assert.Empty(t, s.get("/", headers...).Get("Access-Control-Allow-Origin"))
		assert.Equal(t, "tiles", s.dial().ask(world).Type)
	}
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

	local := start(true, "")
	expect(local, 200)
	expect(local, 200, "Host", "localhost:1")
	expect(local, 200, "Host", "[::1]:1")
	expect(local, 403, "Host", "rebound.test")
	expect(local, 403, "Host", "127.0.0.1.rebound.test")
	expect(local, 403, "X-Forwarded-For", "192.0.2.1")
	expect(local, 403, "Forwarded", "for=192.0.2.1")

	open := start(false, "")
	expect(open, 403)
	expect(open, 403, "Authorization", "Bearer ")
	assert.Contains(t, string(open.get("/").body), "serve: {token:")

	for _, loopback := range []bool{true, false} {
		s := start(loopback, "token: 's3cret:x'")
		expect(s, 401)
		expect(s, 401, "Authorization", "Bearer s3cret")
		expect(s, 401, "Authorization", basic("s3cret:x"))
		expect(s, 200, "Authorization", "Bearer s3cret:x", "Host", "maps.test", "X-Forwarded-For", "192.0.2.1")
		expect(s, 200, "Authorization", basic("anyone:s3cret:x"))
		assert.Contains(t, s.get("/").Get("WWW-Authenticate"), "Basic")
	}
	assert.NotContains(t, f.Log(), "s3cret")

	s := f.serveWith("origins: ['https://maps.test']")
	for origin, allowed := range map[string]string{"https://maps.test": "https://maps.test", "http://maps.test": "", "https://other.test": "", "null": ""} {
		for _, r := range []response{s.tile(paris, "Origin", origin), s.do(http.MethodOptions, pathOf(paris), "Origin", origin)} {
			assert.Equal(t, allowed, r.Get("Access-Control-Allow-Origin"))
			assert.Contains(t, r.Values("Vary"), "Origin")
		}
	}
	assert.Contains(t, s.tile(paris).Values("Vary"), "Origin")
	for origin, want := range map[string]int{"https://maps.test": 101, s.url: 101, "": 101, "https://other.test": 403, "null": 403} {
		_, status := s.tryDial(&websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}})
		assert.Equal(t, want, status, origin)
	}
}
