package invalidate

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// Layer puts a purge of the whole of each of the pipeline's layers into its outbox, for the next run to deliver.
func Layer(ctx context.Context, p *pipeline.Pipeline) error {
	if err := p.RegisterCaches(ctx); err != nil {
		return err
	}
	return p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		q := sqlc.New(tx)
		if now.Definition == 0 || now.Baseline == sqlc.BaselineLoading { // a first load ends in one
			return nil
		}
		if err := layer.PurgeRollups(ctx, q, now, "purge"); err != nil {
			return err
		}
		return apply.PurgeLayer(ctx, q, now, "purge", "purge")
	})
}
