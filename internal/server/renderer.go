package server

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/server/cache"
	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

const (
	// A tile that ran into the time limit is not tried again for this long.
	restAfterTimeout = time.Minute
	// Past the time limit and this, a turn is not coming, or a connection has gone silent.
	leeway = 10 * time.Second
)

var (
	errTooSlow   = errors.New("this tile takes longer to render than serve.render_timeout allows; raise that, or the layer's tiles.minzoom")
	errBusy      = errors.New("too many tiles are waiting to be rendered")
	errAbandoned = errors.New("the request that was waiting to render this tile has gone")
	errRender    = errors.New("the tile cannot be rendered; the server's log has the cause")
)

// renderer renders a bounded number of tiles at once.
type renderer struct {
	runtime *pipeline.Runtime
	metrics *metrics
	db      *pgxpool.Pool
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

func newRenderer(ctx context.Context, r *pipeline.Runtime, m *metrics, db *pgxpool.Pool) *renderer {
	return &renderer{runtime: r, metrics: m, db: db, ctx: ctx, slots: make(chan struct{}, db.Config().MaxConns), resting: map[place]time.Time{}}
}

// render waits for its turn for as long as waiting lasts, and then renders to the end.
func (r *renderer) render(waiting context.Context, p place) (*cache.Item, error) {
	if r.isResting(p) {
		return nil, errTooSlow
	}
	limit := r.runtime.Config().Serve.RenderTimeout
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-time.After(limit + leeway):
		return nil, errBusy
	case <-waiting.Done():
		return nil, errAbandoned
	}
	defer r.metrics.timeRender(p.layer.Name, time.Now())

	ctx, cancel := context.WithTimeout(r.ctx, limit+leeway)
	defer cancel()
	item, err := r.draw(ctx, p, limit)
	if lostConnection(err) && ctx.Err() == nil {
		r.db.Reset() // the other idle ones will have died too
		item, err = r.draw(ctx, p, limit)
	}
	if err == nil || errors.Is(err, feed.ErrReplaced) {
		return item, err
	}
	r.runtime.Log.Error("a tile cannot be rendered", "pipeline", p.layer.Name, "tile", p.tile.String(), "error", err)
	switch {
	case fault.Code(err) == pgerrcode.QueryCanceled && ctx.Err() == nil:
		r.rest(p)
		return nil, errTooSlow
	case fault.IsPermanent(err):
		return nil, errRender
	}
	return nil, feed.ErrUnreachable
}

func (r *renderer) draw(ctx context.Context, p place, limit time.Duration) (*cache.Item, error) {
	var item cache.Item
	return &item, pg.ReadWithin(ctx, r.db, limit, func(tx pgx.Tx) (err error) {
		if item.Stamp, err = p.layer.Stamp(ctx, tx); err == nil {
			item.Tile, err = p.layer.Render(ctx, tx, p.tile)
		}
		return err
	})
}

func lostConnection(err error) bool {
	code := fault.Code(err)
	return code == pgerrcode.AdminShutdown || code == "" && err != nil && !errors.Is(err, feed.ErrReplaced)
}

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
