// Package live tells open maps, over a WebSocket, which tiles of their viewports are dirty.
//
// Each client has its own place among the entries that a feed remembers, and no
// queue. A slow one only gets more batches in each message.
package live

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/server/feed"
)

const (
	maxMessageBytes = 4096
	maxLayers       = 64   // on one socket
	maxTiles        = 1024 // in one message
)

// Hub serves the clients of one server.
type Hub struct {
	feeds *feed.Feeds

	ctx     context.Context
	stop    context.CancelFunc
	mu      sync.Mutex
	clients int
	running sync.WaitGroup

	sent, dropped atomic.Int64
}

// Stats counts the clients, the messages sent, and the clients dropped for being slow.
type Stats struct{ Clients, Sent, Dropped int64 }

// NewHub returns a hub with no clients.
func NewHub(feeds *feed.Feeds) *Hub {
	h := &Hub{feeds: feeds}
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// Serve serves one client until it leaves. The caller has checked its origin.
func (h *Hub) Serve(w http.ResponseWriter, r *http.Request, limits config.Live) {
	if !h.admit(limits.Clients) {
		w.Header().Set("Retry-After", "5")
		http.Error(w, "this server has all the live clients that serve.live.clients allows", http.StatusServiceUnavailable)
		return
	}
	defer h.release()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	conn.SetReadLimit(maxMessageBytes)
	c := &client{hub: h, conn: conn, limits: limits, news: make(chan struct{}, 1)}
	c.run()
}

func (h *Hub) admit(limit int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.clients >= limit || h.ctx.Err() != nil {
		return false
	}
	h.clients++
	h.running.Add(1)
	return true
}

func (h *Hub) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clients--
	h.running.Done()
}

// Stats returns the counts as they are now.
func (h *Hub) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Stats{Clients: int64(h.clients), Sent: h.sent.Load(), Dropped: h.dropped.Load()}
}

// Close sends all clients away, and waits until they are gone.
func (h *Hub) Close() {
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.running.Wait()
}
