package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	lookEvery = 100 * time.Millisecond
	// batchesAtOnce is more than a pipeline makes from one look to the next.
	batchesAtOnce = 100
)

// reportUntil tells the listener of new batches and failures, until every pipeline meets a condition.
func (p *player) reportUntil(ctx context.Context, condition func(status.Pipeline) bool) error {
	for {
		met := true
		for _, y := range p.layers {
			// This comes first, so that every batch behind a condition is reported.
			s, err := status.Of(ctx, p.runtime, y.pipeline)
			if err == nil {
				err = p.report(ctx, y, s)
			}
			if err != nil {
				return err
			}
			met = met && condition(s)
		}
		if met {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lookEvery):
		}
	}
}

func (p *player) report(ctx context.Context, y *layer, s status.Pipeline) error {
	if s.Failure != nil && !s.Failure.At.Equal(y.failedAt) {
		y.failedAt = s.Failure.At
		p.listener.Failed(fmt.Errorf("%s: %s", y.pipeline, s.Failure.Message))
	}
	if y.reported = min(y.reported, s.LastBatch); y.reported == s.LastBatch { // It falls if the user removes the pipeline.
		return nil
	}
	untiled, err := p.firstUntiled(ctx, y)
	if err != nil {
		return err
	}
	batches, err := status.Batches(ctx, p.runtime, y.pipeline, batchesAtOnce)
	for _, b := range slices.Backward(batches) {
		if b.Number > y.reported && b.Number <= s.LastBatch && b.Number < untiled {
			p.listener.Applied(Batch{Batch: b, Pipeline: y.pipeline, Change: cmp.Or(y.unreported, "your change")})
			y.reported, y.unreported = b.Number, ""
		}
	}
	return err
}

// firstUntiled returns the first batch whose record has yet to get its count of tiles.
func (p *player) firstUntiled(ctx context.Context, y *layer) (int64, error) {
	found, err := p.runtime.Find(ctx, y.pipeline)
	if errors.Is(err, pipeline.ErrNoState) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	next, err := sqlc.New(found.DB).NextUntiled(ctx, found.State.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return math.MaxInt64, nil
	}
	return next.Batch, err
}
