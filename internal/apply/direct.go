package apply

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Direct reads a range of a first load within the transaction, whose stage is empty until then. It
// writes the plainly good rows to the target, past the delta, and adds the others to the stage.
type Direct func(ctx context.Context, tx pgx.Tx, batchKey string) (Loaded, error)

// Loaded adds up the rows that a [Direct] has written. They are all new, active and clean.
type Loaded struct{ Rows, Checksum int64 }

// ErrDeclined says that a [Direct] is not the way for its range. Nothing has been written.
var ErrDeclined = errors.New("the range cannot be loaded directly")

// NeedsDelta reports whether any of the steps must see a new row that is plainly good.
func NeedsDelta(c *config.Pipeline, t *target.Table, state sqlc.Pipeline) bool {
	return state.Baseline != sqlc.BaselineLoading || len(c.Gates) > 0 || state.Rollups != nil || c.Source.Capture == config.CaptureSnapshot ||
		t.Partitioned() || t.Expiring() || t.Settings.KeepsHistory() || t.Settings.Replaces()
}

func loadDirectly(ctx context.Context, b *batch) (err error) {
	if b.Direct == nil {
		return nil
	}
	if NeedsDelta(b.Config, b.Target, b.Pipeline) { // a rollup may have come since the job was made
		return ErrDeclined
	}
	b.loaded, err = b.Direct(ctx, b.tx, b.Key)
	return err
}
