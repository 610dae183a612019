package pipeline

import (
	"context"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

// keeping is the settings that delete the user's rows for good. An edit to them needs no backfill, so they are
// no part of the definition. They are stored all the same, or an old file would drop what a new one keeps.
type keeping struct {
	keep, history time.Duration
	adopt         bool
}

func keepingOf(t config.Target) keeping {
	return keeping{t.Partition.Keep.Truncate(time.Microsecond), t.HistoryRetention.Truncate(time.Microsecond), t.Partition.Adopt}
}

func storedKeeping(state sqlc.Pipeline) keeping {
	return keeping{state.Keep, state.HistoryRetention, state.Adopt}
}

// settleKeeping gives p the stored settings, unless this process's file has an edit to them. That is noted for adoptKeeping.
func (p *Pipeline) settleKeeping() {
	t := &p.Config.Target
	if !t.Partitioned() && t.History.Name == "" {
		return
	}
	file, k, since := p.runtime.Config(), storedKeeping(p.State), p.State.KeepingWrittenAt
	if settings, has := file.Pipelines[p.Config.Name]; has && settings.Definition().Hash() == p.Hash {
		switch offered := keepingOf(settings.Target); {
		case since != nil && offered == k:
		case since != nil && file.Modified.Before(*since):
			p.keepingOverruled = true
		default:
			k, p.keepingEdited = offered, &file.Modified
		}
	}
	p.keepBy(k)
}

func (p *Pipeline) keepBy(k keeping) {
	t := &p.Config.Target
	t.Partition.Keep, t.Partition.Adopt, t.HistoryRetention = k.keep, k.adopt, k.history
	p.Target.Settings = *t
}

// adoptKeeping stores an edit before any step acts on it. A later one that has come in between wins.
func (p *Pipeline) adoptKeeping(ctx context.Context) (err error) {
	if p.keepingEdited == nil {
		return nil
	}
	q, k := sqlc.New(p.DB), keepingOf(p.Config.Target)
	err = q.SetKeeping(ctx, sqlc.SetKeepingParams{
		ID: p.State.ID, Definition: p.State.Definition, Keep: k.keep, Adopt: k.adopt, HistoryRetention: k.history, WrittenAt: *p.keepingEdited,
	})
	if err != nil {
		return err
	}
	now, err := q.PipelineByID(ctx, p.State.ID)
	if err == nil {
		p.keepBy(storedKeeping(now))
	}
	return err
}

// KeepsAs reports whether p keeps rows as long as the state now says.
func (p *Pipeline) KeepsAs(now sqlc.Pipeline) bool {
	return keepingOf(p.Config.Target) == storedKeeping(now)
}

// noteKeeping tells the run's caller that this worker's file is passed over.
func (p *Pipeline) noteKeeping() {
	if p.keepingOverruled {
		const note = "this worker's configuration is older than the `keep`, `adopt` and `history_retention` in force, which stay; " +
			"update the file, or save it again to go back to it"
		p.Log.Warn(note)
		p.Notes = append(p.Notes, note)
	}
}
