package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/coder/websocket"

	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

// request is a client's message. If it has no feed, err says why.
type request struct {
	Layer   string    `json:"layer"`
	BBox    []float64 `json:"bbox"`
	MinZoom int       `json:"minzoom"`
	MaxZoom int       `json:"maxzoom"`
	After   *int64    `json:"after"`
	Epoch   string    `json:"epoch"`
	View    *int64    `json:"view"`

	feed *feed.Feed
	// ahead is set where After is a batch that the database does not have.
	ahead bool
	err   error
}

func parse(kind websocket.MessageType, text []byte) request {
	r := request{MaxZoom: math.MaxInt}
	err := json.Unmarshal(text, &r)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isWrongType && wrong.Field != "":
		r.err = fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	case err != nil || kind != websocket.MessageText:
		r.err = errors.New("a message must be a JSON object, sent as text")
	case r.Layer == "":
		r.err = errors.New("layer is required")
	case len(r.BBox) != 4:
		r.err = errors.New("bbox must be four numbers: west, south, east and north")
	case r.MinZoom > r.MaxZoom:
		r.err = errors.New("minzoom must not be above maxzoom")
	case r.After != nil && *r.After < 0:
		r.err = errors.New("after must not be negative")
	default:
		if _, err := tile.NewView([4]float64(r.BBox), 0, 0); err != nil {
			r.err = fmt.Errorf("bbox %w", err)
		}
	}
	return r
}

// resolve finds the request's feed. Only a client that knows more than the feed makes it read.
func (r *request) resolve(ctx context.Context, feeds *feed.Feeds) {
	if r.feed, r.err = feeds.Get(r.Layer); r.err != nil {
		return
	}
	ahead := func(s *feed.State) bool { return r.After != nil && *r.After > s.LastBatch }
	if s := r.feed.State(); s == nil || ahead(s) || r.Epoch != "" && r.Epoch != s.Layer.Epoch {
		s, r.err = r.feed.Sync(ctx)
		r.ahead = r.err == nil && ahead(s)
	}
}

func (r *request) view(grid tile.Grid) tile.View {
	clamp := func(zoom int) int { return min(max(zoom, grid.MinZoom), grid.MaxZoom) }
	v, _ := tile.NewView([4]float64(r.BBox), clamp(r.MinZoom), clamp(r.MaxZoom)) // parse has checked it
	return v
}

// appendTiles writes a message by hand, as there is one for each client and
// batch. Neither a layer's name nor an epoch has a character to escape.
func appendTiles(b []byte, w *watch, tiles []tile.Tile, all bool) []byte {
	b = append(append(b, `{"type":"tiles","layer":"`...), w.layer.Name...)
	b = append(append(b, `","epoch":"`...), w.layer.Epoch...)
	b = strconv.AppendInt(append(b, `","batch":`...), w.batch, 10)
	b = append(b, `,"tiles":[`...)
	for i, t := range tiles {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(append(b, '"'), int64(t.Z), 10)
		b = strconv.AppendInt(append(b, '/'), int64(t.X), 10)
		b = append(strconv.AppendInt(append(b, '/'), int64(t.Y), 10), '"')
	}
	b = strconv.AppendBool(append(b, `],"all":`...), all)
	if w.request.View != nil {
		b = strconv.AppendInt(append(b, `,"view":`...), *w.request.View, 10)
	}
	return append(b, '}')
}

func errorMessage(layer string, why error) []byte {
	text, _ := json.Marshal(struct { // plain strings
		Type  string `json:"type"`
		Layer string `json:"layer"`
		Error string `json:"error"`
	}{"error", layer, why.Error()})
	return text
}
