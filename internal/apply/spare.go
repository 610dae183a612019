package apply

import (
	"context"
	"slices"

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
func (b *batch) spareReports(ctx context.Context, overtaken []int32) (rows []int32, err error) {
	b.thinning = thinning{} // the transaction may be on its second try
	lagging, mayReread := b.Pipeline.Pressure == config.Shed, b.Rereads && b.Pipeline.Shed > 0
	if _, timed := b.Target.Time(); !timed || !lagging && !mayReread || !b.Config.MayShed() || b.backlog.Kind != sqlc.KindRefresh {
		return nil, nil
	}
	t, err := b.thin(ctx, overtaken)
	if err != nil {
		return nil, err
	}
	var known []shed.Report
	if mayReread {
		if known, t.spare, err = b.shedBefore(ctx, t.spare); err != nil {
			return nil, err
		}
	}
	if lagging {
		b.thinning = t
	}
	for _, r := range slices.Concat(known, b.thinning.spare) {
		rows = append(rows, r.N)
	}
	return rows, nil
}

// thin reads the stage's reports, and finds the spare ones.
func (b *batch) thin(ctx context.Context, overtaken []int32) (t thinning, err error) {
	t.every = shed.Every(b.Config.Backpressure.Every)
	if t.tracks, err = b.Target.Tracks(b.Config.Backpressure.Track); err != nil {
		return t, err
	}
	reports, err := t.tracks.Reports(ctx, b.tx, sqlc.StageRows, b.stage.Number)
	if err != nil {
		return t, err
	}
	if t.reports, err = pg.Structs[shed.Report](ctx, b.tx, reports+sheddableSQL, b.Pipeline.ID, overtaken); err != nil {
		return t, err
	}
	if b.Target.Partitioned() { // a late report must be judged as it comes, since from the queue it would pass
		horizon := b.horizon()
		t.reports = slices.DeleteFunc(t.reports, func(r shed.Report) bool { return r.At.Before(horizon) })
	}
	landed, err := t.tracks.Landed(ctx, b.tx, t.every, t.every.Slots(t.reports, false))
	t.spare = t.every.Spare(t.reports, landed)
	return t, err
}

// shedBefore sets apart the reports that a watermark has only read again. They stay shed, and count once.
func (b *batch) shedBefore(ctx context.Context, spare []shed.Report) (known, others []shed.Report, err error) {
	if len(spare) == 0 {
		return nil, nil, nil
	}
	earliest, latest := shed.Span(spare)
	places, err := b.q.ShedBefore(ctx, sqlc.ShedBeforeParams{PipelineID: b.Pipeline.ID, Keys: shed.Keys(spare), Earliest: earliest, Latest: latest})
	slices.Sort(places)
	for i, r := range spare {
		if _, found := slices.BinarySearch(places, int32(i+1)); found {
			known = append(known, r)
		} else {
			others = append(others, r)
		}
	}
	return known, others, err
}
