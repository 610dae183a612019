package inbox

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/sqlc"
)

// Under replace_partition a file must reach the target in one batch. So only a refresh takes
// files, one at a time, and its page is all that is pending. Several are pending only after a hold or a fault.

// unlimited is the limit of such a page.
var unlimited = config.Batch{Rows: math.MaxInt32 - 1, Bytes: math.MaxInt64}

// rivalLife bounds how long the change of a run that was cancelled keeps a later file from joining one that is held.
const rivalLife = 10 * time.Minute

// errOneFile ends an origin's deliveries early.
var errOneFile = errors.New("one file at a time")

// takeOne takes deliveries up to the first that changes a row, and in a rehearsal all.
func (i *Inbox) takeOne(ctx context.Context, s *state, ask Ask, how manner) error {
	if how != ordinary || i.Layout.Provisional { // only the columns, for the definition to be made of
		return i.take(ctx, s, noRecords(s.Position), how)
	}
	// A rival that took the next file would void the change under way, and the two runs could do that to each other without end.
	if busy, err := sqlc.New(i.db()).FileUnderWay(ctx, rivalLife, i.ID); err != nil || busy && i.trial == nil {
		return err
	}
	before := s.LastSeq
	err := i.origin.Deliver(ctx, ask, func(d Delivery) error {
		d.Snapshot = d.Tabular
		if err := i.take(ctx, s, d, how); err != nil || s.LastSeq == before || i.trial != nil {
			return err
		}
		return errOneFile
	})
	if errors.Is(err, errOneFile) {
		return nil
	}
	return err
}

// round is the files that were waiting at one time. A run ends with the first round
// that began after it did, however many files have come since.
type round struct {
	Began time.Time `json:"began"`
	// Last is the place of the last of them, as [Queue.Waiting] gives it.
	Last int64 `json:"last"`
}

// advanceRound brings a checkpoint's round up to its position, and returns [source.Page.Reaches].
func (i *Inbox) advanceRound(ctx context.Context, c *checkpoint) (reaches *time.Time, err error) {
	queue, ordered := i.origin.(Queue)
	if !ordered {
		return nil, nil
	}
	now, err := sqlc.New(i.db()).Clock(ctx)
	if err != nil {
		return nil, err
	}
	waiting, err := queue.Waiting(ctx, Position(c.Position))
	switch {
	case err != nil || len(waiting) == 0:
		c.Round = round{}
		return nil, err
	case !c.Round.Began.IsZero() && waiting[0] <= c.Round.Last:
		return &time.Time{}, nil
	}
	reaches, c.Round = new(c.Round.Began), round{now, waiting[len(waiting)-1]}
	return reaches, nil
}
