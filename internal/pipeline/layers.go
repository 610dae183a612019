package pipeline

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/sqlc"
)

// Layer returns the layer that shows the pipeline's target.
func (p *Pipeline) Layer() *layer.Layer {
	return &layer.Layer{
		Name: p.Config.Name, Tiles: p.Config.Tiles, Bounds: p.Config.Transform.Extent, Table: p.Target, State: p.State,
		DB: p.DB, Log: p.Log, Metrics: p.Metrics,
	}
}

// Layers returns the target's layer, and then those of the rollups as they are now.
func (p *Pipeline) Layers(_ context.Context) ([]*layer.Layer, error) {
	return []*layer.Layer{p.Layer()}, nil
}

// registerLayers gives every cache its place, before a run makes the entries that it must get.
func (p *Pipeline) registerLayers(ctx context.Context) error {
	layers, err := p.Layers(ctx)
	if err != nil {
		return err
	}
	for _, l := range layers {
		if err := l.Register(ctx, p.DB); err != nil {
			return err
		}
	}
	return nil
}

// HasLooseEnds reports whether a run that applies nothing has work left all the same.
func (p *Pipeline) HasLooseEnds(ctx context.Context, pruneEvery time.Duration) (bool, error) {
	layers, err := p.Layers(ctx)
	if err != nil {
		return false, err
	}
	for _, l := range layers {
		if loose, err := sqlc.New(p.DB).HasLooseEnds(ctx, pruneEvery, l.Consumers(), l.State.ID); err != nil || loose {
			return loose, err
		}
	}
	return false, nil
}
