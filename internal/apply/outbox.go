package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/layer"
	"github.com/georefresh/georefresh/internal/outbox"
	"github.com/georefresh/georefresh/sqlc"
)

// shapesSQL selects the shapes of the delta's rows that look different, given what
// tiles carry as $1. It is not in sqlc, since a trial reads it without inserting it.
var shapesSQL = outbox.Pack(`
SELECT n, nullif(before, after) AS old_geom, after AS new_geom,
	before IS NOT NULL AND after IS NOT NULL AND NOT properties_differ AS geometry_only, ` + outbox.Packable("old_geom", "new_geom") + ` AS packable
FROM (
	SELECT n, old_geom, new_geom, CASE WHEN old_active THEN old_geom END AS before, CASE WHEN new_active THEN new_geom END AS after,
		CASE WHEN $1::integer[] IS NULL THEN old_vals IS DISTINCT FROM new_vals ELSE EXISTS (
			SELECT FROM unnest($1::integer[]) i WHERE old_vals[i] IS DISTINCT FROM new_vals[i]) END AS properties_differ
	FROM georefresh_delta WHERE op IN ('insert', 'update', 'delete')) d
WHERE before IS DISTINCT FROM after
   OR after IS NOT NULL AND ($1::integer[] IS NULL OR properties_differ)`)

// fillOutbox notes the old and new shapes of the rows that now look different.
// A first load ends in one purge of the whole layer instead.
func fillOutbox(ctx context.Context, b *batch) error {
	if b.firstLoad {
		return nil
	}
	shapes, err := b.tx.Exec(ctx, `
		INSERT INTO georefresh.outbox_shape (pipeline_id, batch, old_geom, new_geom, geometry_only)
		SELECT $2::integer, $3::bigint, * FROM (`+shapesSQL+`) s`, b.carried(), b.Pipeline.ID, b.number)
	if err != nil || shapes.RowsAffected() == 0 {
		return err
	}
	_, err = b.q.AddEntry(ctx, b.Pipeline.ID, b.number, false)
	return err
}

// carried returns the positions of the values that tiles carry, or nil for all.
func (j Job) carried() []int32 {
	properties := j.Config.Tiles.Properties
	if properties == nil {
		return nil
	}
	carried := []int32{}
	for i, name := range j.Target.Layout.FieldNames() {
		if slices.Contains(properties, name) {
			carried = append(carried, int32(i+1))
		}
	}
	return carried
}

// EndFirstLoad dirties the whole layer, as the entry of the load's last batch, and those of the rollups.
// The caller holds the pipeline's lock, and has read p under it.
func EndFirstLoad(ctx context.Context, q *sqlc.Queries, p sqlc.Pipeline, workflowID, run string) error {
	if p.Baseline != sqlc.BaselineLoading {
		return nil
	}
	if err := layer.PurgeRollups(ctx, q, p, run); err != nil || p.LastBatch == 0 {
		return err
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
	number, err := recordUnstaged(ctx, q, p, workflowID, sqlc.NextBatchParams{}, sqlc.RecordBatchParams{Run: run, Kind: sqlc.KindPurge, Began: began})
	if err != nil {
		return err
	}
	_, err = q.AddEntry(ctx, p.ID, number, true)
	return err
}

// recordUnstaged numbers and records a batch that has no stage, with its change to the running totals.
func recordUnstaged(ctx context.Context, q *sqlc.Queries, p sqlc.Pipeline, workflowID string, change sqlc.NextBatchParams, record sqlc.RecordBatchParams) (int64, error) {
	stage, err := q.OpenStage(ctx, sqlc.OpenStageParams{PipelineID: p.ID}) // for its number
	if err != nil {
		return 0, err
	}
	if err := q.VoidStage(ctx, stage); err != nil {
		return 0, err
	}
	change.ID = p.ID
	next, err := q.NextBatch(ctx, change)
	if err != nil {
		return 0, err
	}
	record.PipelineID, record.Number, record.Key = p.ID, next.LastBatch, Key(workflowID, stage)
	record.Definition, record.Checksum = p.Definition, next.Checksum
	return next.LastBatch, q.RecordBatch(ctx, record)
}
