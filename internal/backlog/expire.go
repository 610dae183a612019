package backlog

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/apply"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// afterCapture returns the queue's next change, and then one of expiry. That comes last,
// and goes by the time that the run has caught up to, so a row whose report is merely waiting stays.
func afterCapture(ctx context.Context, p *pipeline.Pipeline, since time.Time) (Next, error) {
	next, err := fromQueueInTurn(ctx, p)
	if err != nil || !next.CaughtUp {
		return next, err
	}
	if due, err := hasExpired(ctx, p, since); err != nil || !due {
		return Next{CaughtUp: err == nil}, err
	}
	next = Next{}
	err = pg.Write(ctx, p.DB, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		id, err := store(ctx, q, sqlc.Backlog{
			PipelineID: p.State.ID, Generation: p.State.Generation, Kind: sqlc.KindExpiry, Filter: wholeLayer, LayerRows: p.State.ActiveRows, OpenedAt: since,
		})
		if err == nil {
			next.Change, err = q.AddChange(ctx, sqlc.AddChangeParams{BacklogID: id, Keys: []string{}})
		}
		return err
	})
	return next, err
}

func hasExpired(ctx context.Context, p *pipeline.Pipeline, by time.Time) (due bool, err error) {
	if !p.Target.Expiring() || by.IsZero() {
		return false, nil
	}
	err = pg.Read(ctx, p.DB, func(tx pgx.Tx) (err error) {
		due, err = apply.HasExpired(ctx, tx, p.Target, p.State.ID, by)
		return err
	})
	if err != nil {
		return false, fmt.Errorf("reading the target %s: %w", p.Layout.Target, err)
	}
	return due, nil
}
