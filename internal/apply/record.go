package apply

import (
	"cmp"
	"context"

	"github.com/georefresh/georefresh/sqlc"
)

// rereading reports whether the batch may hold rows that nobody has changed.
// Those that turn out equal are then not counted.
func (b *batch) rereading() bool {
	return b.Rereads && (b.backlog.Kind == sqlc.KindRefresh || b.backlog.Kind == sqlc.KindQueue)
}

func (b *batch) tally(ctx context.Context) (sqlc.TallyRow, error) {
	counts, err := b.q.Tally(ctx)
	if b.rereading() {
		counts.Unchanged, counts.PastKeep = 0, 0
	}
	counts.Inserted += b.loaded.Rows
	counts.Clean += b.loaded.Rows
	return counts, err
}

// record numbers the batch, and brings the pipeline's running totals up to it.
// The number comes from a row lock that lasts until the commit, so the numbers
// are gapless and in commit order also among the ranges of a first load.
func record(ctx context.Context, b *batch) error {
	counts, err := b.tally(ctx)
	if err != nil || counts == (sqlc.TallyRow{}) && len(b.thinning.shed) == 0 {
		return err
	}
	totals, err := b.q.TotalsChange(ctx)
	if err != nil {
		return err
	}
	next, err := b.q.NextBatch(ctx, sqlc.NextBatchParams{
		ID: b.Pipeline.ID, ActiveRows: totals.ActiveRows + b.loaded.Rows, StoredRows: totals.StoredRows + b.loaded.Rows,
		Checksum: totals.Checksum + b.loaded.Checksum, // which wraps round, as in the database
	})
	if err != nil {
		return err
	}
	b.number = next.LastBatch

	kind := cmp.Or(b.backlog.Purpose, b.backlog.Kind)
	if b.firstLoad {
		kind = sqlc.KindLoad
	}
	return b.q.RecordBatch(ctx, sqlc.RecordBatchParams{
		PipelineID: b.Pipeline.ID, Number: b.number, Key: b.Key, Run: b.RunID, Kind: kind, Definition: b.Pipeline.Definition,
		Checkpoint: b.change.Checkpoint, Checksum: next.Checksum, Began: b.began, StagedAt: &b.stage.OpenedAt,
		Inserted: counts.Inserted, Updated: counts.Updated, Deleted: counts.Deleted, Unchanged: counts.Unchanged,
		Clean: counts.Clean, Repaired: counts.Repaired, Snapped: counts.Snapped, Quarantined: counts.Quarantined,
	})
}

// sampleRows is how many rows the smoke test reads back of a batch that keeps no versions.
const sampleRows = 100

// keepVersions saves what the batch replaced. A first load replaces nothing.
func keepVersions(ctx context.Context, b *batch) error {
	if b.firstLoad {
		return nil
	}
	if !b.Config.KeepVersions {
		return b.q.KeepSample(ctx, b.Pipeline.ID, b.number, sampleRows)
	}
	return b.q.KeepVersions(ctx, b.Pipeline.ID, b.number)
}
