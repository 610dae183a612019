package invalidate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/sqlc"
)

// report logs and counts each batch whose dirty tiles have become known. The database
// hands a batch to one caller only, whichever worker applied it and however often.
func report(ctx context.Context, p *pipeline.Pipeline) error {
	// A batch that is taken and then not heard of would never be reported.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	batches, err := sqlc.New(p.DB).TakeUnreported(ctx, p.State.ID)
	slices.SortFunc(batches, func(a, b sqlc.Batch) int { return cmp.Compare(a.Number, b.Number) })
	for _, b := range batches {
		took := b.DurationMs
		if b.StagedAt != nil {
			took = max(took, b.AppliedAt.Sub(*b.StagedAt).Milliseconds())
		}
		p.Metrics.Batch(b)
		for _, warning := range gate.WarningsOf(b) {
			p.Metrics.GateWarning(warning.Gate)
		}
		p.Log.Info("batch applied", "batch", b.Number, "batch_key", b.Key, "kind", b.Kind,
			"rows_processed", b.Inserted+b.Updated+b.Deleted+b.Unchanged, "rows_failed", b.Quarantined,
			"processing_duration_ms", took, "cache_purge_count", b.DirtyTiles,
			"inserted", b.Inserted, "updated", b.Updated, "deleted", b.Deleted, "unchanged", b.Unchanged,
			"clean", b.Clean, "repaired", b.Repaired, "snapped", b.Snapped, "quarantined", b.Quarantined, "shed", b.Shed,
			"applied_at", b.AppliedAt.UTC())
	}
	return err
}
