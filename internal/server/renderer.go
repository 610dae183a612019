package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/server/cache"
	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

// A tile that ran into the time limit is not tried again for this long.
const restAfterTimeout = time.Minute

var (
	errTooSlow   = errors.New("this tile takes longer to render than serve.render_timeout allows; raise that, or the layer's tiles.minzoom")
	errBusy      = errors.New("too many tiles are waiting to be rendered")
	errAbandoned = errors.New("the request that was waiting to render this tile has gone")
	errRender    = errors.New("the tile cannot be rendered; the server's log has the cause")
)

// renderer renders a bounded number of tiles at once, and each only once at a time.
type renderer struct {
	*Server
	db *pgxpool.Pool
	// ctx outlasts the requests, since a render that has begun is worth keeping.
	ctx   context.Context
	slots chan struct{}

	mu      sync.Mutex
	resting map[place]time.Time
}

type place struct {
	layer *feed.Layer
	tile  tile.Tile
}

func newRenderer(ctx context.Context, s *Server, db *pgxpool.Pool) *renderer {
	return &renderer{Server: s, db: db, ctx: ctx, slots: make(chan struct{}, db.Config().MaxConns), resting: map[place]time.Time{}}
}

// render waits for its turn for as long as ctx lasts, and then renders to the end.
func (r *renderer) render(ctx context.Context, p place) (*cache.Item, error) {
	if r.isResting(p) {
		return nil, errTooSlow
	}
	var item cache.Item
	err := r.read(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		defer r.metrics.timeRender(p.layer.Name, time.Now())
		if item.Stamp, err = p.layer.Stamp(ctx, tx); err == nil {
			item.Tile, err = p.layer.Render(ctx, tx, p.tile)
		}
		return err
	})
	switch {
	case err == nil:
		return &item, nil
	case errors.Is(err, errAbandoned), errors.Is(err, errBusy), errors.Is(err, feed.ErrReplaced):
		return nil, err
	}
	r.runtime.Log.Error("a tile cannot be rendered", "pipeline", p.layer.Name, "tile", p.tile.String(), "error", err)
	switch {
	case fault.Code(err) == pgerrcode.QueryCanceled:
		r.rest(p)
		return nil, errTooSlow
	case fault.IsPermanent(err):
		return nil, errRender
	}
	return nil, feed.ErrUnreachable
}

// read runs fn on one snapshot, within the limits of a render.
func (r *renderer) read(waiting context.Context, fn func(context.Context, pgx.Tx) error) error {
	limit := r.runtime.Config().Serve.RenderTimeout
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-time.After(limit + queueGrace):
		return errBusy
	case <-waiting.Done():
		return errAbandoned
	}
	ctx, cancel := context.WithTimeout(r.ctx, limit+queueGrace) // for a connection that has gone silent
	defer cancel()
	read := func() error { return pg.ReadWithin(ctx, r.db, limit, func(tx pgx.Tx) error { return fn(ctx, tx) }) }
	err := read()
	if code := fault.Code(err); err != nil && ctx.Err() == nil && !errors.Is(err, feed.ErrReplaced) && (code == "" || code == pgerrcode.AdminShutdown) {
		r.db.Reset() // the other idle connections will have died too
		err = read()
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the database has not answered: %w", ctx.Err())
	}
	return err
}

const queueGrace = 10 * time.Second

func (r *renderer) rest(p place) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.resting, func(_ place, until time.Time) bool { return time.Now().After(until) })
	r.resting[p] = time.Now().Add(restAfterTimeout)
}

func (r *renderer) isResting(p place) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.resting[p])
}
