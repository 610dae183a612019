package apply

import (
	"context"
	"slices"
	"time"

	"github.com/georefresh/georefresh/internal/shed"
	"github.com/georefresh/georefresh/sqlc"
)

// shedReports settles the spare reports by what the target has now, and with them the
// ends that their tracks have gone past. Those that are not shed go to the queue.
func shedReports(ctx context.Context, b *batch) error {
	t := &b.thinning
	if len(t.reports) == 0 {
		return nil
	}
	ends, err := b.takeEnds(ctx)
	if err != nil {
		return err
	}
	spare := slices.Concat(t.spare, ends)
	landed, err := t.tracks.Landed(ctx, b.tx, t.every, t.every.Slots(spare, true))
	if err != nil {
		return err
	}
	fates := t.every.Settle(spare, landed)
	t.shed = fates.Shed

	queue := sqlc.QueueReportsParams{PipelineID: b.Pipeline.ID, Stage: b.stage.Number}
	for i, r := range slices.Concat(fates.Ends, fates.Needed) {
		if i >= len(fates.Ends) {
			r.Track = ""
		}
		queue.Keys, queue.Tracks, queue.Times = append(queue.Keys, r.Key), append(queue.Tracks, r.Track), append(queue.Times, r.At)
	}
	return b.q.QueueReports(ctx, queue)
}

// takeEnds takes off the queue the ends that the batch's reports may follow, and returns those that are not in it again.
func (b *batch) takeEnds(ctx context.Context) ([]shed.Report, error) {
	t := &b.thinning
	if err := b.q.Dequeue(ctx, sqlc.DequeueParams{PipelineID: b.Pipeline.ID, Stage: b.stage.Number, Also: shed.Keys(t.spare)}); err != nil {
		return nil, err
	}
	earliest, latest := shed.Span(t.reports)
	take := sqlc.TakeTrackEndsParams{PipelineID: b.Pipeline.ID, Since: earliest.Add(-2 * time.Duration(t.every)), Until: latest.Add(time.Duration(t.every))}
	for _, r := range t.reports {
		take.Tracks = append(take.Tracks, r.Track)
	}
	slices.Sort(take.Tracks)
	take.Tracks = slices.Compact(take.Tracks)
	rows, err := b.q.TakeTrackEnds(ctx, take)
	ends := make([]shed.Report, len(rows))
	for i, row := range rows {
		ends[i] = shed.Report{Key: row.Key, Track: row.Track, At: row.ReportedAt}
	}
	return ends, err
}

// recordShed counts the shed reports, and notes which they are.
func recordShed(ctx context.Context, b *batch) error {
	reports := b.thinning.shed
	if len(reports) == 0 {
		return nil
	}
	earliest, latest := shed.Span(reports)
	return b.q.RecordShed(ctx, sqlc.RecordShedParams{
		PipelineID: b.Pipeline.ID, Batch: b.number, Track: b.Config.Backpressure.Track, Every: b.Config.Backpressure.Every,
		Earliest: earliest, Latest: latest, Keys: shed.Keys(reports),
	})
}
