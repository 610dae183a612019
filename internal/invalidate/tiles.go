package invalidate

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/tile"
	"github.com/georefresh/georefresh/sqlc"
)

// FindTiles turns the shapes of each new outbox entry into its dirty tiles. That
// is done once for all caches, and outside Apply, which it must not slow or fail.
// It then reports the batches, since only now are all their figures known.
func (v *Invalidator) FindTiles(ctx context.Context, p *pipeline.Pipeline) error {
	q := sqlc.New(p.DB)
	for {
		entry, err := q.NextUntiled(ctx, p.State.ID)
		if errors.Is(err, pgx.ErrNoRows) {
			return report(ctx, p)
		} else if err != nil {
			return err
		}
		set, began := newSet(p), time.Now()
		if entry.WholeLayer {
			set.AddAll()
		} else if err := addShapes(ctx, p, entry.Batch, set); err != nil {
			return err
		}
		tiles, err := set.MarshalBinary()
		if err != nil {
			return err
		}
		if err := q.SetTiles(ctx, sqlc.SetTilesParams{PipelineID: p.State.ID, Batch: entry.Batch, Tiles: tiles, DirtyTiles: set.Count()}); err != nil {
			return err
		}
		v.bell.Ring(p.State.ID)
		p.Metrics.Step("FindTiles", began)
	}
}

func newSet(p *pipeline.Pipeline) *tile.Set {
	return tile.NewSet(p.Config.Tiles.Grid())
}
