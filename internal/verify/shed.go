package verify

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/shed"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

// wasShed is the standing of a report that backpressure has left out.
const wasShed = "shed"

// excuseShed sets aside the suspects that were shed. Within the retention, their keys are on record.
func (v *Verification) excuseShed(ctx context.Context) error {
	if v.State.Shed == 0 && v.Config.Backpressure.Track == nil {
		return nil
	}
	if err := v.q.ExcuseShed(ctx, v.stored.ID, v.State.ID); err != nil {
		return err
	}
	folded, err := v.q.FoldedShedding(ctx, v.State.ID)
	if err != nil || len(folded) == 0 {
		return err
	}
	return v.excuseThinned(ctx, folded[0])
}

// excuseThinned is for older shedding, of which only the span is known. A report from
// that time is taken as shed if the target has what shedding keeps: another in its slot.
func (v *Verification) excuseThinned(ctx context.Context, past sqlc.FoldedSheddingRow) error {
	tracks, err := v.Target.Tracks(past.Track)
	if _, timed := v.Target.Time(); err != nil || !timed {
		return nil //nolint:nilerr // the columns have changed since, and then nothing can be excused
	}
	every := shed.Every(past.Every)
	return v.eachPage(ctx, []string{drift, doubtful}, func(page []sqlc.Suspect, slow bool) error {
		return v.transformed(ctx, source.Selection{Keys: keysOf(page)}, slow, func(tx pgx.Tx) error {
			query, err := tracks.Reports(ctx, tx, sqlc.TrialRows, 0)
			if err != nil {
				return err
			}
			reports, err := pg.Structs[shed.Report](ctx, tx, query)
			if err != nil {
				return err
			}
			landed, err := tracks.Landed(ctx, tx, every, every.Slots(reports, false))
			if err != nil {
				return err
			}
			reports = slices.DeleteFunc(reports, func(r shed.Report) bool {
				_, filled := landed[every.Slot(r)]
				return !filled || r.At.Before(past.Earliest) || r.At.After(past.Latest)
			})
			return sqlc.New(tx).MoveSuspects(ctx, wasShed, v.stored.ID, shed.Keys(reports))
		})
	})
}
