package apply

import (
	"context"
	"slices"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/shed"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// thinning is what a batch knows of its position reports while the pipeline sheds.
//
// Shedding is decided here, and not in Transform: a bad row is known only once it has been
// through that, and only under the pipeline's lock does the target tell which reports it has.
type thinning struct {
	tracks               target.Tracks
	every                shed.Every
	reports, spare, shed []shed.Report
}

// sheddableSQL leaves out the reports that somebody waits for: a dead letter's good
// version, and a key that was undone or put off, unless as the end of its track.
const sheddableSQL = `
	AND s.n <> ALL ($2::integer[])
	AND (SELECT true FROM georefresh.dead_letter l
		WHERE l.pipeline_id = $1 AND left(l.key, 400) = left(s.key, 400) AND l.key = s.key LIMIT 1) IS NULL
	AND (SELECT q.track IS NULL FROM georefresh.queue q
		WHERE q.pipeline_id = $1 AND left(q.key, 400) = left(s.key, 400) AND q.key = s.key LIMIT 1) IS NOT TRUE`

// spareReports returns the staged rows that stay out of the delta because their tracks have enough.
func (b *batch) spareReports(ctx context.Context, overtaken []int32) (spare []int32, err error) {
	settings, t := b.Config.Backpressure, &b.thinning
	*t = thinning{} // the transaction may be on its second try
	if _, timed := b.Target.Time(); !timed || b.Pipeline.Pressure != config.Shed || !b.Config.MayShed() || b.backlog.Kind != sqlc.KindRefresh {
		return nil, nil
	}
	t.every = shed.Every(settings.Every)
	if t.tracks, err = b.Target.Tracks(settings.Track); err != nil {
		return nil, err
	}
	reports, err := t.tracks.Reports(ctx, b.tx, sqlc.StageRows, b.stage.Number)
	if err != nil {
		return nil, err
	}
	if t.reports, err = pg.Structs[shed.Report](ctx, b.tx, reports+sheddableSQL, b.Pipeline.ID, overtaken); err != nil {
		return nil, err
	}
	landed, err := t.tracks.Landed(ctx, b.tx, t.every, t.every.Slots(t.reports, false))
	t.spare = t.every.Spare(t.reports, landed)
	for _, r := range t.spare {
		spare = append(spare, r.N)
	}
	return spare, err
}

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
