package apply

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

// keepDigests notes which version of each source row has been applied, for a
// snapshot capture to compare with. They are of the rows as they were read, and
// commit with them, so no row can change and change back between two scans unseen.
func keepDigests(ctx context.Context, b *batch) error {
	if b.Config.Source.Capture != config.CaptureSnapshot {
		return nil
	}
	keep := sqlc.KeepDigestsParams{PipelineID: b.Pipeline.ID, Stage: b.stage.Number, Digests: b.stage.Digests}
	if b.backlog.Kind != sqlc.KindQueue { // which stages no key that has lost its row
		keep.Asked = b.change.Keys
	}
	return b.q.KeepDigests(ctx, keep)
}
