package apply

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// judgeArrivals takes out of the batch the new rows that a partitioned target does not take for their dates.
//
// A row that the target has is always updated and deleted, or the map would show what the source
// has taken back. And only a refresh tells when a row came: a backfill finds it, however old.
func judgeArrivals(ctx context.Context, b *batch) (err error) {
	t := b.Target
	if !t.Partitioned() {
		return nil
	}
	if !b.trial { // keep may have been edited since the step began
		current := *t
		current.Settings.Partition.Keep, t = b.Pipeline.Keep, &current
	}
	if t.Settings.Appends() && !b.rollingBack() {
		if err := b.q.RecallAdmitted(ctx, t.Layout.FieldNames(), b.Pipeline.ID); err != nil {
			return err
		}
	}
	now := b.began
	if b.trial {
		if now, err = b.q.Clock(ctx); err != nil {
			return err
		}
	}
	return b.q.JudgeArrivals(ctx, sqlc.JudgeArrivalsParams{
		PipelineID: b.Pipeline.ID, TimeAt: t.TimeInKey(), AsItComes: b.backlog.Kind == sqlc.KindRefresh, Restoring: b.rollingBack(),
		OnlyCopy: b.Config.Source.Partial(),
		KeptFrom: t.KeptFrom(now), Horizon: b.horizon(), Latest: t.Latest(now), FirstDate: target.Dated.From, LastDate: target.Dated.To,
		Undated: fmt.Sprintf("no partition can hold its %q, which is infinite, or not within the years %d to %d",
			t.Settings.TimeColumn, target.Dated.From.Year(), target.Dated.To.Year()-1),
	})
}

// horizon returns the column's time before which a row is late. It goes by when the pipeline was last
// caught up, since any pending row may have come just after that: an outage of ours makes none late.
func (b *batch) horizon() time.Time {
	if b.Target.Settings.Replaces() { // holding back the new rows of an old day would leave a mix
		return time.Time{}
	}
	return b.Target.Horizon(*cmp.Or(b.Pipeline.CaughtUpAt, &time.Time{}))
}

// clearArrivals takes away the late arrival of each key that has been read anew.
// If the new version is late too, fileArrivals writes a new one.
func clearArrivals(ctx context.Context, b *batch) error {
	if !b.Target.Partitioned() || b.rollingBack() { // which has not read the source
		return nil
	}
	return b.q.ClearArrivals(ctx, b.Pipeline.ID, !b.Target.Settings.Appends())
}

func fileArrivals(ctx context.Context, b *batch) error {
	if !b.Target.Partitioned() {
		return nil
	}
	counts, err := b.tally(ctx)
	if err != nil || counts.Late+counts.PastKeep == 0 {
		return err
	}
	err = b.q.FileArrivals(ctx, sqlc.FileArrivalsParams{
		PipelineID: b.Pipeline.ID, Batch: b.number, TimeAt: b.Target.TimeInKey(), Names: b.Target.Layout.FieldNames(),
		Late: counts.Late, PastKeep: counts.PastKeep,
	})
	if err != nil || counts.PastKeep == 0 {
		return err
	}
	return ForgetCarried(ctx, b.tx, b.Config, b.Pipeline.ID, "SELECT key FROM georefresh_delta WHERE op = 'unkept'")
}
