package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

// client is one socket. Only run's goroutine touches its watches and writes to it.
type client struct {
	hub     *Hub
	conn    *websocket.Conn
	limits  config.Live
	news    chan struct{}
	watches []*watch

	// stalled closes the socket if a write takes too long. It and the buffers serve every message.
	stalled *time.Timer
	tiles   []tile.Tile
	text    []byte
}

func (c *client) run() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer func() { _ = c.conn.CloseNow() }()
	defer context.AfterFunc(c.hub.ctx, func() { _ = c.conn.Close(websocket.StatusGoingAway, "the server is stopping") })()
	defer func() {
		for _, w := range c.watches {
			w.stop()
		}
	}()
	c.stalled = time.AfterFunc(time.Hour, func() {
		c.hub.dropped.Add(1)
		_ = c.conn.CloseNow()
	})
	c.stalled.Stop()
	heartbeat := time.NewTicker(c.limits.Heartbeat)
	defer heartbeat.Stop()

	requests := make(chan request)
	go c.read(ctx, requests)
	for err := error(nil); err == nil; {
		select {
		case <-c.news:
			err = c.tellAll(false)
		case <-heartbeat.C:
			err = c.tellAll(true)
		case r, open := <-requests:
			if !open {
				return
			}
			err = c.answer(r)
		}
	}
}

// read hands over each request, so a client that does not read its answers is not read either.
func (c *client) read(ctx context.Context, requests chan<- request) {
	defer close(requests)
	for {
		kind, text, err := c.conn.Read(context.Background()) // closing the socket ends it
		if err != nil {
			return
		}
		r := parse(kind, text)
		if r.err == nil {
			r.resolve(ctx, c.hub.feeds)
		}
		select {
		case requests <- r:
		case <-ctx.Done():
			return
		}
	}
}

func (c *client) answer(r request) error {
	if r.feed == nil {
		return c.refuse(r.Layer, r.err)
	}
	i := slices.IndexFunc(c.watches, func(w *watch) bool { return w.feed == r.feed })
	if i < 0 {
		if i = len(c.watches); i == maxLayers {
			return c.refuse(r.Layer, fmt.Errorf("a socket may watch at most %d layers", maxLayers))
		}
		c.watches = append(c.watches, &watch{feed: r.feed, stop: r.feed.Watch(c.news)})
	}
	w := c.watches[i]
	state := w.feed.State()
	w.look(r, state)
	if state == nil { // the watch stays, and tells of the layer once it is there
		if r.err == nil {
			r.err = feed.ErrNotRun
		}
		return c.refuse(r.Layer, r.err)
	}
	return c.tell(w, state, true)
}

func (c *client) tellAll(always bool) error {
	for _, w := range c.watches {
		var err error
		if state := w.feed.State(); state != nil {
			err = c.tell(w, state, always)
		} else if w.layer != nil && w.layer.OfRollup { // it may have been removed, and must then leave the map
			c.text = appendTiles(c.text[:0], w, nil, true)
			w.layer, err = nil, c.send(c.text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tell sends what is dirty in a view since the client last heard, if anything is.
func (c *client) tell(w *watch, state *feed.State, always bool) error {
	var all bool
	c.tiles, all = w.advance(state, c.tiles[:0])
	if !always && !all && len(c.tiles) == 0 {
		return nil
	}
	c.text = appendTiles(c.text[:0], w, c.tiles, all)
	return c.send(c.text)
}

func (c *client) refuse(layer string, why error) error { return c.send(errorMessage(layer, why)) }

func (c *client) send(text []byte) error {
	c.stalled.Reset(c.limits.WriteTimeout)
	defer c.stalled.Stop()
	c.hub.sent.Add(1)
	return c.conn.Write(context.Background(), websocket.MessageText, text)
}
