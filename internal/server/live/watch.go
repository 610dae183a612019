package live

import (
	"cmp"
	"slices"

	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

// watch is a client's view of one layer, and its place in that layer's feed.
type watch struct {
	feed *feed.Feed
	stop func()

	request request
	// layer is the one that the client's tiles are of, or nil if they are of none that is known here.
	layer *feed.Layer
	view  tile.View
	batch int64
}

// look takes on a new view. state may be nil.
func (w *watch) look(r request, state *feed.State) {
	w.request, w.layer = r, nil
	if state == nil || r.Epoch != "" && r.Epoch != state.Layer.Epoch || r.ahead {
		return
	}
	w.adopt(state)
	if r.After != nil {
		w.batch = *r.After
	}
}

func (w *watch) adopt(state *feed.State) {
	w.layer, w.view, w.batch = state.Layer, w.request.view(state.Layer.Grid), state.Announced
}

// advance moves the watch up to a state, and appends the tiles of the view that
// got dirty on the way. If it cannot list them, it says to refresh all.
func (w *watch) advance(state *feed.State, tiles []tile.Tile) (_ []tile.Tile, all bool) {
	if w.layer != state.Layer {
		w.adopt(state)
		return tiles, true
	}
	entries, known := state.Between(w.batch, state.Announced)
	w.batch = max(w.batch, state.Announced) // the client may have come from a server that is ahead
	if !known {
		return tiles, true
	}
	for i, entry := range entries {
		if entry.Tiles.All() {
			return tiles[:0], true
		}
		tiles = entry.Tiles.AppendWithin(tiles, w.view, maxTiles+1)
		if i > 0 && (len(tiles) > maxTiles || i == len(entries)-1) {
			slices.SortFunc(tiles, func(a, b tile.Tile) int { return cmp.Or(a.Z-b.Z, a.X-b.X, a.Y-b.Y) })
			tiles = slices.Compact(tiles)
		}
		if len(tiles) > maxTiles {
			return tiles[:0], true
		}
	}
	return tiles, false
}
