package invalidate

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// FindTiles turns the shapes of each new outbox entry into its dirty tiles. That
// is done once for all caches, and outside Apply, which it must not slow or fail.
// It then reports the batches, since only now are all their figures known.
func (v *Invalidator) FindTiles(ctx context.Context, p *pipeline.Pipeline) error {
	_, err := v.tiledLayers(ctx, p)
	return err
}

// tiledLayers is FindTiles, and returns the pipeline's layers.
func (v *Invalidator) tiledLayers(ctx context.Context, p *pipeline.Pipeline) ([]*layer.Layer, error) {
	layers, err := p.Layers(ctx)
	if err != nil {
		return nil, err
	}
	for _, l := range layers {
		if err := v.findTiles(ctx, l); err != nil {
			return nil, err
		}
	}
	return layers, report(ctx, p)
}

func (v *Invalidator) findTiles(ctx context.Context, l *layer.Layer) error {
	q := sqlc.New(l.DB)
	for {
		entry, err := q.NextUntiled(ctx, l.State.ID)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		set, began := tile.NewSet(l.Tiles.Grid()), time.Now()
		if entry.WholeLayer {
			set.AddAll()
		} else if err := addShapes(ctx, l, entry.Batch, set); err != nil {
			return err
		}
		tiles, err := set.MarshalBinary()
		if err != nil {
			return err
		}
		if err := q.SetTiles(ctx, sqlc.SetTilesParams{PipelineID: l.State.ID, Batch: entry.Batch, Tiles: tiles, DirtyTiles: set.Count()}); err != nil {
			return err
		}
		v.bell.Ring(l.State.ID)
		l.Metrics.Step("FindTiles", began)
	}
}
