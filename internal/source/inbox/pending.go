package inbox

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// Await implements [source.Capture].
func (i *Inbox) Await(ctx context.Context, at source.Checkpoint) error {
	c, s, err := i.verify(ctx, at)
	if err != nil || c.Seq < s.LastSeq {
		return err
	}
	return i.origin.Await(ctx, s.Position)
}

// Lag implements [source.Capture]. It adds what waits at the origin to what has been taken and not applied.
func (i *Inbox) Lag(ctx context.Context, at source.Checkpoint, limit int64) (source.Lag, error) {
	c, s, err := i.verify(ctx, at)
	if err != nil {
		return source.Lag{}, err
	}
	taken, err := sqlc.New(i.db()).InboxLag(ctx, i.ID, c.Seq, limit)
	if err != nil {
		return source.Lag{}, err
	}
	waiting, err := i.origin.Lag(ctx, s.Position)
	return source.Lag{Changes: min(taken.Changes+waiting.Changes, limit), Age: max(taken.Age, waiting.Age)}, err
}

// Vanishing implements [source.Capture].
func (i *Inbox) Vanishing(ctx context.Context, at source.Checkpoint, each func([]string) error) error {
	c, s, err := i.verify(ctx, at)
	if err != nil {
		return err
	}
	for ask := (sqlc.InboxPageParams{PipelineID: i.ID, After: c.Seq, Until: s.LastSeq, Most: chunkRows}); ; {
		rows, err := sqlc.New(i.db()).InboxPage(ctx, ask)
		if err != nil || len(rows) == 0 {
			return err
		}
		var keys []string
		for _, row := range rows {
			keys, ask.After = append(keys, row.Key), row.Seq
		}
		if keys, err = i.Missing(ctx, keys, source.Filter{}); err == nil && len(keys) > 0 {
			err = each(keys)
		}
		if err != nil {
			return err
		}
	}
}

// Release implements [source.Capture].
func (i *Inbox) Release(ctx context.Context, at source.Checkpoint) error {
	c, err := decode(at)
	if err != nil {
		return err
	}
	s, err := i.load(ctx, i.DB)
	if err != nil || s == nil || s.Edition != c.Edition {
		return err
	}
	for pruned := int64(chunkRows); pruned == chunkRows; {
		pruned, err = sqlc.New(i.DB).PruneInbox(ctx, sqlc.PruneInboxParams{PipelineID: i.ID, Applied: c.Seq, Retention: i.Pipeline.Retention, Most: chunkRows})
		if err != nil {
			return err
		}
	}
	if err := i.letGo(ctx, c.Seq); err != nil {
		return err
	}
	if err := i.expireKeyless(ctx); err != nil {
		return err
	}
	return i.origin.Release(ctx, s.Position)
}

// expireKeyless deletes, past the retention, the dead letters that no later
// record can clear because they have no key. The next snapshot clears a snapshot's.
func (i *Inbox) expireKeyless(ctx context.Context) error {
	if i.Pipeline.Source.Contents == config.ContentsSnapshot {
		return nil
	}
	for {
		expired, err := sqlc.New(i.DB).ExpireKeyless(ctx, i.ID, i.Pipeline.Retention, chunkRows)
		if err != nil || expired < chunkRows {
			return err
		}
	}
}
