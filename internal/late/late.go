// Package late is what an operator does with late arrivals: list, admit and drop them.
package late

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Reasons lists why a row may be a late arrival.
var Reasons = []string{"old", "ahead", "past_keep"}

const rowsAtOnce = 10_000

// Filter chooses late arrivals. Its zero value chooses all but those that are dropped.
type Filter struct {
	// Key is in the form that [pg.Key] describes, and stands for the rest.
	Key string
	// From and Before are in the column's time.
	From, Before time.Time
	Reason       string
	Dropped      bool
}

// choose returns their numbers, the earliest dated first.
func (f Filter) choose(ctx context.Context, tx pgx.Tx, p *pipeline.Pipeline) ([]int64, error) {
	q := sqlc.New(tx)
	if f.Key == "" {
		if f.Before.IsZero() {
			f.Before = target.Dated.To
		}
		return q.SelectArrivals(ctx, sqlc.SelectArrivalsParams{
			PipelineID: p.State.ID, DatedFrom: f.From, DatedTo: f.Before, Reason: f.Reason, Dropped: f.Dropped,
		})
	}
	spellings, err := p.Target.Spellings(ctx, tx, f.Key)
	if err != nil && !fault.OfRow(err) {
		return nil, err
	}
	found, err := q.ArrivalByKey(ctx, append(spellings, f.Key), p.State.ID)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s has no late arrival with the key %v; `georefresh late list %[1]s` shows those that it has", p.Config.Name, pg.ShowKey(f.Key))
	}
	return found, err
}

// Arrival is a late arrival.
type Arrival struct {
	// Key is as [pg.ShowKey] gives it.
	Key any `json:"key"`
	// Dated is the value of its time column. One without a time zone is given as UTC.
	Dated  time.Time `json:"dated"`
	Reason string    `json:"reason"`
	// Standing is waiting, admitted (and yet to be applied) or dropped.
	Standing  string    `json:"standing"`
	Batch     int64     `json:"batch"`
	ArrivedAt time.Time `json:"arrived_at"`
	// Payload has the text of the row's other columns, and Geometry is EWKT.
	Payload  json.RawMessage `json:"payload"`
	Geometry *string         `json:"geometry"`
}

// List returns the earliest dated that a filter chooses, and how many it chooses in all. A limit of 0 means all.
func List(ctx context.Context, p *pipeline.Pipeline, f Filter, limit int) (arrivals []Arrival, total int64, err error) {
	arrivals = []Arrival{}
	err = pg.Read(ctx, p.DB, func(tx pgx.Tx) error {
		ids, err := f.choose(ctx, tx, p)
		if err != nil {
			return err
		}
		if total = int64(len(ids)); limit > 0 {
			ids = ids[:min(len(ids), limit)]
		}
		rows, err := sqlc.New(tx).Arrivals(ctx, ids)
		for _, r := range rows {
			a := Arrival{
				Key: pg.ShowKey(r.Key), Dated: r.Dated.UTC(), Reason: r.Reason, Standing: r.Standing,
				Batch: r.Batch, ArrivedAt: r.ArrivedAt.UTC(), Payload: r.Payload,
			}
			if r.Geometry != "" {
				a.Geometry = &r.Geometry
			}
			arrivals = append(arrivals, a)
		}
		return err
	})
	return arrivals, total, err
}

// Drop keeps some late arrivals out of the target, and returns how many those were.
// They stay on file, or a backfill would load them, and a verification miss them.
func Drop(ctx context.Context, p *pipeline.Pipeline, f Filter) (dropped int64, err error) {
	err = p.Locked(ctx, func(tx pgx.Tx, _ sqlc.Pipeline) error {
		ids, err := f.choose(ctx, tx, p)
		if err == nil {
			dropped, err = sqlc.New(tx).DropArrivals(ctx, ids)
		}
		return err
	})
	return dropped, err
}

// Admission is the late arrivals that were admitted together.
type Admission struct {
	Admitted int64 `json:"admitted"`
	// Applied, Failed and Waiting divide those: they are as the source has them, are dead letters, or are yet to be read.
	Applied int64 `json:"applied"`
	Failed  int64 `json:"failed"`
	Waiting int64 `json:"waiting"`
	// PastKeep counts those that were left alone, since the target no longer keeps their times.
	PastKeep int64 `json:"past_keep"`

	rows  []sqlc.AdmitArrivalsRow
	after int64 // the last batch before
}

// Admit has the next refresh read some late arrivals' keys again, and write them whatever their dates.
func Admit(ctx context.Context, p *pipeline.Pipeline, f Filter) (a Admission, err error) {
	err = p.Locked(ctx, func(tx pgx.Tx, now sqlc.Pipeline) error {
		q := sqlc.New(tx)
		ids, err := f.choose(ctx, tx, p)
		if err != nil {
			return err
		}
		moment, err := q.Clock(ctx)
		if err != nil {
			return err
		}
		if a.rows, err = q.AdmitArrivals(ctx, ids, p.Target.KeptFrom(moment)); err != nil {
			return err
		}
		a.Admitted, a.PastKeep, a.after = int64(len(a.rows)), int64(len(ids)-len(a.rows)), now.LastBatch
		return a.eachPart(func(_ []int64, keys []string) error {
			return q.QueueRevisits(ctx, now.ID, keys, p.Config.Source.Carries())
		})
	})
	return a, err
}

// Count finds out what has come of the admission so far.
func (a *Admission) Count(ctx context.Context, p *pipeline.Pipeline) error {
	a.Applied, a.Failed, a.Waiting = a.Admitted, 0, 0
	return a.eachPart(func(ids []int64, keys []string) error {
		left, err := sqlc.New(p.DB).OutcomeOfArrivals(ctx, sqlc.OutcomeOfArrivalsParams{PipelineID: p.State.ID, Ids: ids, Keys: keys, After: a.after})
		a.Applied, a.Failed, a.Waiting = a.Applied-left.Failed-left.Waiting, a.Failed+left.Failed, a.Waiting+left.Waiting
		return err
	})
}

func (a *Admission) eachPart(each func(ids []int64, keys []string) error) error {
	for part := range slices.Chunk(a.rows, rowsAtOnce) {
		ids, keys := make([]int64, len(part)), make([]string, len(part))
		for i, row := range part {
			ids[i], keys[i] = row.ID, row.Key
		}
		if err := each(ids, keys); err != nil {
			return err
		}
	}
	return nil
}
