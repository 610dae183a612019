package inbox

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// keepsFirst reports whether, under append, an entry must stand back, since it would replace a
// sound row that is yet to be applied. After that it is for Apply to say whether the target has the key.
func (m *merger) keepsFirst(s *slot, e *entry) bool {
	return m.settings.Target.Appends() && !e.keyless && !s.Gone && s.Sound && (s.changed || s.Seq > m.settled)
}

// settled returns the number up to which the rows are in the target, or have been refused.
func (i *Inbox) settled(ctx context.Context, db pg.DB, s *state) (int64, error) {
	if queued, err := sqlc.New(db).HasQueued(ctx, i.ID); err != nil || queued {
		return 0, err
	}
	at, done, err := i.applied(ctx, db, s)
	if !done {
		return 0, err
	}
	return at.Seq, err
}

// applied returns how far the pipeline's checkpoint is in this inbox, and whether its baseline is done.
func (i *Inbox) applied(ctx context.Context, db pg.DB, s *state) (at mark, done bool, err error) {
	now, err := sqlc.New(db).PipelineByID(ctx, i.ID)
	if c, alien := decode(now.Checkpoint); alien == nil && c.Edition == s.Edition {
		at = c.mark
	}
	return at, now.Baseline == sqlc.BaselineDone, err
}

// letsGo reports whether the target is the only lasting copy of a row. A snapshot bounds the inbox by itself.
func (i *Inbox) letsGo() bool {
	return i.Pipeline.Target.Appends() && i.Pipeline.Source.Contents != config.ContentsSnapshot
}

// letGo deletes the applied rows that no dead letter, queued key or rollback needs.
func (i *Inbox) letGo(ctx context.Context, applied int64) error {
	for i.letsGo() {
		if gone, err := sqlc.New(i.DB).LetInboxGo(ctx, i.ID, applied, chunkRows); err != nil || gone < chunkRows {
			return err
		}
	}
	return nil
}
