package serve

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

// What a test can hold up on a link.
const (
	aRender    = "ST_AsMVTGeom" // its snapshot has been taken
	theBell    = "LISTEN"
	everything = ""
)

// link is one server's way to the database, which a test can hold up or cut.
type link struct {
	f fixture

	mu      sync.Mutex
	changed *sync.Cond
	holds   map[string]int // how many statements wait, by a text that they have
	down    bool
	conns   []net.Conn
}

// serveLinked is serveWith, through a link.
func (f fixture) serveLinked(keys string, held ...string) (site, *link) {
	f.T.Helper()
	database, err := url.Parse(f.URL)
	require.NoError(f.T, err)
	listener, err := new(net.ListenConfig).Listen(f.T.Context(), "tcp", "127.0.0.1:0")
	require.NoError(f.T, err)
	l := &link{f: f, holds: map[string]int{}}
	l.changed = sync.NewCond(&l.mu)
	for _, text := range held {
		l.hold(text)
	}
	go l.accept(listener, database.Host)

	database.Host, database.RawQuery = listener.Addr().String(), "sslmode=disable"
	path := f.ConfigWith(rig.Unique("linked"), "serve: {render_timeout: 1m, "+keys+"}")
	text, err := os.ReadFile(path)
	require.NoError(f.T, err)
	require.NoError(f.T, os.WriteFile(path, []byte(strings.Replace(string(text), f.URL, database.String(), 1)), 0o600))
	s := f.serveFile(path)
	f.T.Cleanup(func() {
		_ = listener.Close()
		l.cut()
	})
	return s, l
}

func (l *link) accept(listener net.Listener, database string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := new(net.Dialer).DialContext(l.f.T.Context(), "tcp", database)
		l.mu.Lock()
		if l.conns = append(l.conns, client); err == nil {
			l.conns = append(l.conns, server)
		}
		down := l.down
		l.mu.Unlock()
		if err != nil || down {
			l.kill()
			continue
		}
		pump := func(to net.Conn, from io.Reader) {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}
		go pump(client, server)
		go pump(server, io.TeeReader(client, l))
	}
}

// Write sees what is on its way to the database, and waits while that is held.
func (l *link) Write(sent []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for text := range l.holds {
		if bytes.Contains(sent, []byte(text)) {
			for l.holds[text]++; l.holds[text] > 0; {
				l.changed.Wait()
			}
			break
		}
	}
	return len(sent), nil
}

func (l *link) edit(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

func (l *link) hold(text string) { l.edit(func() { l.holds[text] = 0 }) }

// await waits until so many statements are held.
func (l *link) await(text string, n int) {
	l.f.T.Helper()
	l.f.Eventually("a statement is held", func() (held bool) {
		l.edit(func() { held = l.holds[text] >= n })
		return held
	})
}

// kill closes the connections that are open.
func (l *link) kill() {
	l.edit(func() {
		for _, conn := range l.conns {
			_ = conn.Close()
		}
		l.conns = nil
	})
}

// cut also refuses new ones.
func (l *link) cut() {
	l.edit(func() { l.down = true; clear(l.holds) })
	l.kill()
}

// mend lets everything through again.
func (l *link) mend() { l.edit(func() { l.down = false; clear(l.holds) }) }
