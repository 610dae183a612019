package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/config"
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
func (p *Pipeline) Layers(ctx context.Context) ([]*layer.Layer, error) {
	own := p.Layer()
	rollups, err := layer.Rollups(ctx, own, p.Config)
	return append([]*layer.Layer{own}, rollups...), err
}

// FindLayer loads a layer of the configuration. It returns [ErrNoState] if no run has set that up.
func (r *Runtime) FindLayer(ctx context.Context, settings config.Layer) (*layer.Layer, error) {
	state, err := r.state(ctx, settings.Pipeline.Name)
	if err != nil {
		return nil, err
	}
	p, err := r.load(ctx, settings.Pipeline, state)
	if err != nil {
		return nil, err
	} else if settings.Rollup == nil {
		return p.Layer(), nil
	}
	rollups, err := layer.Rollups(ctx, p.Layer(), settings.Pipeline)
	for _, l := range rollups {
		if l.Rollup == settings.Rollup {
			return l, nil
		}
	}
	return nil, cmp.Or(err, ErrNoState)
}

// RegisterCaches gives every cache its place, before a run makes the entries that it must get.
// It also notes the names of the rollups' layers, for when the file no longer has them.
func (p *Pipeline) RegisterCaches(ctx context.Context) error {
	layers, err := p.Layers(ctx)
	if err != nil {
		return err
	}
	for _, l := range layers {
		if err := l.Register(ctx, p.DB); err != nil {
			return err
		}
		if l.OfRollup() && l.Name != *l.State.LayerName {
			if err := sqlc.New(p.DB).RenameLayer(ctx, l.Name, l.State.ID); err != nil {
				return err
			}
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
