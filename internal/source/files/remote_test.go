package files_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source"
)

// supplier is a server whose answers a test replaces.
type supplier struct {
	*httptest.Server
	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []*http.Request
}

func newSupplier(t *testing.T) *supplier {
	s := &supplier{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r)
		s.handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *supplier) answer(handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler, s.requests = handler, nil
}

func (s *supplier) asked() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func (s *supplier) publish(content, etag string, modified time.Time) {
	s.answer(func(w http.ResponseWriter, r *http.Request) {
		if etag != "" {
			w.Header().Set("ETag", etag)
		}
		if w.Header().Set("Date", longAgo.Add(time.Hour).Format(http.TimeFormat)); strings.HasPrefix(content, "\x1F") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		http.ServeContent(w, r, "", modified, strings.NewReader(content))
	})
}

func TestAURLIsDownloadedOnlyIfItMayHaveChanged(t *testing.T) {
	scratch := t.TempDir()
	s := newSupplier(t)
	k := newTaker(t, fmt.Sprintf("files: '%s/a'", s.URL))
	t.Setenv("TMPDIR", scratch)

	s.publish(gzipped(layer("a")), `"1"`, time.Time{})
	assert.Equal(t, "a", k.take())
	s.publish("it is not fetched", `"1"`, time.Time{})
	assert.Empty(t, k.take())
	s.publish(layer("b"), `"1"`, time.Time{})
	k.configure(fmt.Sprintf("files: '%s/b'", s.URL))
	assert.Equal(t, "b", k.take(), "an ETag is good for one URL")

	s.publish(layer("b"), "", longAgo)
	assert.Empty(t, k.take(), "the content is the same")
	s.publish("it is not fetched", "", longAgo)
	assert.Empty(t, k.take())
	s.publish(zipped("a.json", layer("a")), "", longAgo.Add(-time.Hour))
	assert.Equal(t, "a", k.take(), "an older file was put back")

	now := longAgo.Add(time.Hour)
	for _, id := range []string{"c", "d"} {
		s.publish(layer(id), fmt.Sprintf(`"%x-2c"`, now.Unix()), now)
		assert.Equal(t, id, k.take(), "both came within a second")
	}
	k.configure(fmt.Sprintf("files: '%s/b', srid: 3857", s.URL))
	assert.Equal(t, "d", k.take())

	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAFollowerKeepsToItsInterval(t *testing.T) {
	s := newSupplier(t)
	k := newTaker(t, fmt.Sprintf("files: '%s', poll: 1h", s.URL))
	s.publish(layer("a"), "", time.Time{})
	k.take()

	s.publish(layer("b"), "", time.Time{})
	waiting, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	require.ErrorIs(t, k.Await(waiting, k.at), context.DeadlineExceeded)
	_, err := k.tryTake(source.Following(t.Context()))
	require.NoError(t, err)
	assert.Zero(t, k.lag())
	assert.Empty(t, s.asked())
	assert.Equal(t, "b", k.take(), "a refresh that somebody asks for does not wait")
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	own, other := newSupplier(t), newSupplier(t)
	for keys, want := range map[string]string{"token: '${SECRET}'": "Bearer hunter2", "user: me, password: '${SECRET}'": "Basic bWU6aHVudGVyMg=="} {
		own.answer(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, map[string]string{"/a": "/b?key=hunter2", "/b": other.URL}[r.URL.Path], http.StatusFound)
		})
		other.publish(layer("a"), "", time.Time{})
		k := newTaker(t, fmt.Sprintf("files: '%s/a?key=${SECRET}', http: {%s, headers: {X-Key: '${SECRET}'}}", own.URL, keys))
		assert.Equal(t, "a", k.take())

		assert.Equal(t, want, own.asked()[1].Header.Get("Authorization"))
		assert.Equal(t, "hunter2", own.asked()[1].Header.Get("X-Key"))
		assert.Empty(t, other.asked()[0].Header.Get("Authorization"))
		assert.NotContains(t, fmt.Sprint(other.asked()[0].Header, string(k.at)), "hunter2")
	}
}

func TestAServersFaultsAreSorted(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "0")
			http.Error(w, r.URL.String(), code)
		}
	}
	s := newSupplier(t)
	for cause, c := range map[string]struct {
		answer    http.HandlerFunc
		requests  int
		permanent bool
	}{
		"401 Unauthorized; set or correct the credentials": {status(401), 1, true},
		"404 Not Found":           {status(404), 1, true},
		"206 Partial Content":     {status(206), 1, true},
		"304 Not Modified":        {status(304), 1, true},
		"503 Service Unavailable": {status(503), 4, false},
		"redirects more than 10":  {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.String(), http.StatusFound) }, 11, true},
		"is an HTML page":         {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in") }, 1, true},
		"broke off after 44 bytes": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "88")
			_, _ = io.WriteString(w, layer("a"))
		}, 1, false},
	} {
		s.answer(c.answer)
		k := newTaker(t, fmt.Sprintf("files: 'http://me:hunter2@%s/a.csv?key=hunter2'", s.Listener.Addr()))
		taken, err := k.tryTake(t.Context())
		require.ErrorContains(t, err, cause)
		assert.Empty(t, taken)
		assert.Equal(t, c.permanent, fault.IsPermanent(err), cause)
		assert.Len(t, s.asked(), c.requests, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
