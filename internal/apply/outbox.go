package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/sqlc"
)

// fillOutbox notes the old and new shapes of the rows that now look different.
// A first load ends in one purge of the whole layer instead.
func fillOutbox(ctx context.Context, b *batch) error {
	if b.firstLoad {
		return nil
	}
	var carried []int32 // nil: every value
	if properties := b.Config.Tiles.Properties; properties != nil {
		carried = []int32{}
		for i, name := range b.Target.Layout.FieldNames() {
			if slices.Contains(properties, name) {
				carried = append(carried, int32(i+1))
			}
		}
	}
	shapes, err := b.q.AddShapes(ctx, b.Pipeline.ID, b.number, carried)
	if err != nil || shapes == 0 {
		return err
	}
	_, err = b.q.AddEntry(ctx, b.Pipeline.ID, b.number, false)
	return err
}

// EndFirstLoad dirties the whole layer, as the entry of the load's last batch.
// The caller holds the pipeline's lock, and has read p under it.
func EndFirstLoad(ctx context.Context, q *sqlc.Queries, p sqlc.Pipeline, workflowID, run string) error {
	if p.Baseline != sqlc.BaselineLoading || p.LastBatch == 0 {
		return nil
	}
	last, err := q.BatchByNumber(ctx, p.ID, p.LastBatch)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	if last.Kind == sqlc.KindLoad {
		if added, err := q.AddEntry(ctx, p.ID, last.Number, true); err != nil || added == 1 {
			return err
		}
	}
	return PurgeLayer(ctx, q, p, workflowID, run) // it loaded nothing into a target that once had rows
}

// PurgeLayer records a batch that writes no row and dirties the whole layer.
// The caller holds the pipeline's lock.
func PurgeLayer(ctx context.Context, q *sqlc.Queries, p sqlc.Pipeline, workflowID, run string) error {
	began, err := q.Clock(ctx)
	if err != nil {
		return err
	}
	stage, err := q.OpenStage(ctx, sqlc.OpenStageParams{PipelineID: p.ID}) // for its number
	if err != nil {
		return err
	}
	if err := q.VoidStage(ctx, stage); err != nil {
		return err
	}
	next, err := q.NextBatch(ctx, sqlc.NextBatchParams{ID: p.ID})
	if err != nil {
		return err
	}
	err = q.RecordBatch(ctx, sqlc.RecordBatchParams{
		PipelineID: p.ID, Number: next.LastBatch, Key: Key(workflowID, stage), Run: run, Kind: sqlc.KindPurge,
		Definition: p.Definition, Checksum: next.Checksum, Began: began,
	})
	if err != nil {
		return err
	}
	_, err = q.AddEntry(ctx, p.ID, next.LastBatch, true)
	return err
}
