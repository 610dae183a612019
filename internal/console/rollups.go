package console

import (
	"context"
	"slices"

	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/target"
)

// rollupLayer is a rollup that the map can draw.
type rollupLayer struct {
	Layer   string `json:"layer"`
	Table   string `json:"table"`
	MinZoom int    `json:"minzoom"`
	MaxZoom int    `json:"maxzoom"`
	// Measures are the numbers in its tiles that it can be shaded by.
	Measures []string `json:"measures"`
}

func rollupLayers(ctx context.Context, p *pipeline.Pipeline) ([]rollupLayer, error) {
	layers, err := layer.Rollups(ctx, p.Layer(), p.Config)
	served := []rollupLayer{}
	for _, l := range layers {
		if l.Table == nil || l.Rollup == nil || !l.Rollup.Serve {
			continue
		}
		r := rollupLayer{Layer: l.Name, Table: l.Rollup.Table.String(), MinZoom: l.Tiles.MinZoom, MaxZoom: l.Tiles.MaxZoom, Measures: []string{}}
		for _, c := range l.Properties() {
			if target.PropertyType(c) == "Number" && slices.Contains(l.Measures, c.Name) {
				r.Measures = append(r.Measures, c.Name)
			}
		}
		served = append(served, r)
	}
	return served, err
}
