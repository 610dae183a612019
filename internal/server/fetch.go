package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/georefresh/georefresh/internal/server/cache"
	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

// fetched is a tile that no batch up to state's has dirtied.
type fetched struct {
	*cache.Item
	state *feed.State
	hit   bool
	// keep is false where a purge of this tile may have passed the caches in front already.
	keep bool
}

// zoomError says that a layer has no tiles of a zoom.
type zoomError struct{ tile.Grid }

func (e zoomError) Error() string {
	return fmt.Sprintf("this layer has the zooms %d to %d", e.MinZoom, e.MaxZoom)
}

// fetch returns a tile that is at least as new as every purge sent before the call.
func (s *Server) fetch(ctx context.Context, f *feed.Feed, at tile.Tile) (fetched, error) {
	state, err := f.Sync(ctx)
	for {
		if state == nil {
			return fetched{}, err
		}
		if grid := state.Layer.Grid; at.Z < grid.MinZoom || at.Z > grid.MaxZoom {
			return fetched{}, zoomError{grid}
		}
		if item := s.cache.Get(state.Layer, at); item != nil {
			return fetched{Item: item, state: state, hit: true, keep: err == nil}, nil
		} else if err != nil {
			return fetched{}, err
		}
		got, renderErr := s.share(ctx, f, state, at)
		if !errors.Is(renderErr, feed.ErrReplaced) {
			return got, renderErr
		}
		replaced := state.Layer
		if state, err = f.Sync(ctx); state != nil && state.Layer == replaced {
			return fetched{}, renderErr
		}
	}
}

// share waits for the tile's one render. If that began too early to have all
// that state knows of, it waits for the next, which cannot have.
func (s *Server) share(ctx context.Context, f *feed.Feed, state *feed.State, at tile.Tile) (fetched, error) {
	key := fmt.Sprintf("%p/%s", state.Layer, at)
	for early := true; ; {
		flight := s.flights.DoChan(key, func() (any, error) { return s.renderAndKeep(ctx, f, place{state.Layer, at}) })
		select {
		case <-ctx.Done():
			return fetched{}, errAbandoned
		case result := <-flight:
			got := result.Val.(fetched)
			switch {
			case errors.Is(result.Err, errAbandoned):
			case result.Err != nil:
				return got, result.Err
			case !state.Dirty(at, got.Batch):
				got.state = state
				return got, nil
			case !early: // only a database that has gone back in time gives this
				return fetched{}, feed.ErrReplaced
			}
			early = false
		}
	}
}

func (s *Server) renderAndKeep(ctx context.Context, f *feed.Feed, p place) (fetched, error) {
	if item := s.cache.Get(p.layer, p.tile); item != nil { // from a render that has just ended
		return fetched{Item: item, hit: true, keep: true}, nil
	}
	item, err := s.renderer.render(ctx, p)
	if err != nil {
		return fetched{}, err
	}
	// A batch may have overtaken the render, and its purge the response.
	_, err = f.Sync(context.WithoutCancel(ctx))
	current := s.cache.Put(p.layer, p.tile, item)
	return fetched{Item: item, keep: current && err == nil}, nil
}
