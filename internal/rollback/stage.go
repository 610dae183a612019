package rollback

import (
	"context"
	"fmt"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/sqlc"
)

// firstVersion is the first version of the key k.key after the batch $2, in the pipeline $1.
// It has the row as that batch left it.
var firstVersion = "LATERAL (SELECT * FROM georefresh.version v WHERE " + sqlc.VersionsOf("$1", "k.key") + " AND v.batch > $2 ORDER BY v.batch LIMIT 1)"

// stage makes a stage of a change's old rows. A key that had none is staged as a row
// that is neither active nor inactive, which Apply removes even where deletes are soft.
func (w *walk) stage(ctx context.Context, change sqlc.NextRestoreRow) (step Step, err error) {
	step = Step{Change: change.ID, Keys: int64(change.Size)}
	step.Stage, err = w.q.OpenStage(ctx, sqlc.OpenStageParams{PipelineID: w.PipelineID, BacklogID: w.Backlog, ChangeID: change.ID, Definition: w.Hash})
	if err != nil {
		return step, err
	}
	staged, err := w.tx.Exec(ctx, fmt.Sprintf(`
		INSERT INTO %s (stage, n, key, kind, active, vals, geom, quality)
		SELECT $3, k.n, k.key, 'row', v.old_active, %s, %s, 'clean'
		FROM georefresh.change c, unnest(c.keys) WITH ORDINALITY k(key, n), %s v WHERE c.id = $4`,
		sqlc.StageRows, w.past.vals(), w.past.geom(), firstVersion), w.PipelineID, w.Aim, step.Stage, change.ID)
	if err != nil {
		return step, err
	}
	if staged.RowsAffected() != step.Keys {
		return step, fault.Permanentf("run it again, to learn how far back it can go now", "old versions of %s were deleted during its rollback", w.Config.Name)
	}
	if _, err := w.q.SealStage(ctx, step.Stage, change.Size, nil); err != nil {
		return step, err
	}
	if err := w.q.TouchBacklog(ctx, 0, w.Backlog); err != nil {
		return step, err
	}
	step.Left, err = w.q.RowsLeft(ctx, w.Backlog)
	return step, err
}
