package server

import (
	"encoding/json"
	"math"
	"net/http"
	"strings"

	"github.com/georefresh/georefresh/internal/server/feed"
	"github.com/georefresh/georefresh/internal/tile"
)

const maxLatitude = 85.0511287798066

type tileJSON struct {
	TileJSON     string        `json:"tilejson"`
	Name         string        `json:"name"`
	Scheme       string        `json:"scheme"`
	Tiles        []string      `json:"tiles"`
	MinZoom      int           `json:"minzoom"`
	MaxZoom      int           `json:"maxzoom"`
	Bounds       []float64     `json:"bounds"`
	Center       []float64     `json:"center"`
	VectorLayers []vectorLayer `json:"vector_layers"`
	Georefresh   position      `json:"georefresh"`
}

type vectorLayer struct {
	ID      string            `json:"id"`
	Fields  map[string]string `json:"fields"`
	MinZoom int               `json:"minzoom"`
	MaxZoom int               `json:"maxzoom"`
}

type position struct {
	Batch  int64     `json:"batch"`
	Epoch  string    `json:"epoch"`
	Extent []float64 `json:"extent,omitempty"`
}

func (s *Server) serveTileJSON(w http.ResponseWriter, r *http.Request) {
	name, ok := strings.CutSuffix(r.PathValue("file"), ".json")
	if !ok {
		noSuchTile(w, r)
		return
	}
	f, err := s.feeds.Get(name)
	var state *feed.State
	if err == nil {
		state, err = f.Sync(r.Context())
	}
	if state == nil {
		refuse(w, statusOf(err), err.Error())
		return
	}
	extent, grid := s.extents.of(s.runtime, state, err == nil), state.Layer.Grid
	// A map asks for no tile outside the bounds, so they must hold the rows to come as well.
	bounds := onMap([]float64{-180, -90, 180, 90})
	if state.Layer.Bounds != nil {
		bounds = onMap(state.Layer.Bounds)
	}
	doc := tileJSON{
		TileJSON: "3.0.0", Name: name, Scheme: "xyz", Tiles: []string{s.root(r) + "/tiles/" + name + "/{z}/{x}/{y}.mvt"},
		MinZoom: grid.MinZoom, MaxZoom: grid.MaxZoom, Bounds: bounds, Center: center(bounds, grid),
		VectorLayers: []vectorLayer{{ID: name, Fields: state.Layer.Fields, MinZoom: grid.MinZoom, MaxZoom: grid.MaxZoom}},
		Georefresh:   position{Batch: state.Announced, Epoch: state.Layer.Epoch, Extent: extent},
	}
	if extent != nil {
		doc.Center = center(extent, grid)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store") // no purge names it
	_ = json.NewEncoder(w).Encode(doc)          // it fails only when the client has gone
}

// root is the server's URL as the client knows it.
func (s *Server) root(r *http.Request) string {
	if public := s.runtime.Config().Serve.PublicURL; public != "" {
		return strings.TrimRight(public, "/")
	}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func onMap(box []float64) []float64 {
	clamp := func(v, limit float64) float64 { return min(max(v, -limit), limit) }
	return []float64{clamp(box[0], 180), clamp(box[1], maxLatitude), clamp(box[2], 180), clamp(box[3], maxLatitude)}
}

// center returns a box's middle, and the zoom at which it is about a tile across.
func center(box []float64, grid tile.Grid) []float64 {
	latitude := (box[1] + box[3]) / 2
	span := max(box[2]-box[0], (box[3]-box[1])/math.Cos(latitude*math.Pi/180))
	zoom := min(max(math.Floor(math.Log2(360/span)), float64(grid.MinZoom)), float64(grid.MaxZoom))
	return []float64{(box[0] + box[2]) / 2, latitude, zoom}
}
