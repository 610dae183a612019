package apply

import (
	"cmp"
	"context"

	"github.com/georefresh/georefresh/internal/gate"
	"github.com/georefresh/georefresh/sqlc"
)

// moveCheckpoint takes the checkpoint past the change, if it came from a capture.
func moveCheckpoint(ctx context.Context, b *batch) error {
	switch {
	case b.backlog.Kind == sqlc.KindQueue:
		if err := gate.Release(ctx, b.q, b.backlog); err != nil {
			return err
		}
		return b.q.DeleteBacklog(ctx, b.backlog.ID)
	case b.expiring():
		return b.q.DeleteBacklog(ctx, b.backlog.ID)
	case b.change.FromVersion == nil:
		return nil
	}
	from := *b.change.FromVersion
	if err := MoveCheckpoint(ctx, b.q, b.backlog, from, b.change.Checkpoint, b.change.More); err != nil || !b.change.More {
		return err
	}
	return b.q.NoteMove(ctx, b.stage.Number, from+1, b.backlog.ID)
}

// followEarlierStage gives a change that was read ahead the version to move on from, if the stage
// that it follows is the last of the backlog to have committed. Otherwise it keeps one that no checkpoint has.
func (b *batch) followEarlierStage() {
	if after, last := b.change.AfterStage, b.backlog.MovedBy; after != nil && last != nil && *after == *last {
		b.change.FromVersion = b.backlog.MovedTo
	}
}

// MoveCheckpoint moves a pipeline's checkpoint by compare-and-swap, and returns
// [ErrLost] if it is no longer at that version. more says whether the backlog
// goes on beyond it. The caller holds the pipeline's lock.
func MoveCheckpoint(ctx context.Context, q *sqlc.Queries, backlog sqlc.Backlog, from int64, to []byte, more bool) error {
	move, keep := sqlc.MoveCheckpointParams{ID: backlog.PipelineID, FromVersion: from, Checkpoint: to}, int64(0)
	if more {
		move.OpenBacklog, keep = &backlog.ID, backlog.ID
	} else if reached := cmp.Or(backlog.Reaches, &backlog.OpenedAt); !reached.IsZero() {
		move.CaughtUpAt = reached
	}
	if moved, err := q.MoveCheckpoint(ctx, move); err != nil {
		return err
	} else if moved == 0 {
		return ErrLost
	}
	// Whatever other runs detected from the old checkpoint can no longer be applied.
	if err := q.DeleteRefreshBacklogs(ctx, backlog.PipelineID, keep); err != nil || more {
		return err
	}
	return ClearHold(ctx, q, backlog)
}
